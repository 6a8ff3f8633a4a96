#include "runtime/arch/x86_64/emit/trace.h"
#include "runtime/arch/x86_64/decode/lookahead.h"
#include "runtime/arch/x86_64/decode/memo.h"

// Code past a branch may never run, so a trace takes only so many.
enum { MAX_BRANCHES = 6, MAX_OFFSET = 1 << 28 };

static bool may_include(const Trace *trace, CodeSpan span, uintptr_t pc) {
  if (span.kind == CODE_VOLATILE && !range_holds(span.range, pc + MAX_INSTRUCTION)) return false;
  return pc - trace->block->pc < MAX_EXTENT - MAX_INSTRUCTION && range_holds(span.range, pc) && !interceptor_at(pc);
}

static bool goes_on_after(const Trace *trace, const Instruction *instruction, unsigned *branches) {
  if (trace->path == PATH_STEP || trace->path == PATH_SINGLE) return false;
  // Such a store may change the very next instruction.
  if (trace->code == CODE_VOLATILE && instruction->modrm_at && instruction->access == ACCESS_STORE) return false;
  if (!is_branch(instruction)) return true;
  if (trace->path != PATH_FAST || trace->code != CODE_STABLE || instruction->target <= instruction->pc) return false;
  if (instruction->flow == FLOW_JUMP) return !code_is_ours(instruction->target);
  return instruction->flow == FLOW_BRANCH && ++*branches < MAX_BRANCHES;
}

// A call of a PLT entry becomes a call through its slot in the GOT, which saves a trace and a branch.
static void skip_linkage_stub(Instruction *call, CodeSpan span) {
  Instruction stub = {.pc = call->target, .flow = FLOW_NOTHING};
  for (unsigned i = 0; i < 2 && stub.flow == FLOW_NOTHING && range_holds(span.range, pc_after(&stub)); i++)
    instruction_recall(pc_after(&stub), range_end(span.range), &stub);
  if (stub.flow != FLOW_JUMP_INDIRECT || stub.operand.base != RIP || interceptor_at(call->target) ||
      code_is_ours(call->target))
    return;
  call->flow = FLOW_CALL_INDIRECT;
  call->operand = stub.operand;
}

// A push that only allocates a local variable leaves it undefined, and the pop that frees it loads nothing of use.
static void note_pushed_frame(Instruction *instruction) {
  if (instruction->stack == STACK_PUSH && instruction->reads & SLOT(RAX) &&
      allocating_push_at(instruction->pc) == instruction->pc) {
    instruction->stack = STACK_MOVE;
    instruction->reads &= ~SLOT(RAX);
  } else if (instruction->stack == STACK_POP && instruction->kills & CALLER_SAVED_SLOTS &&
             allocating_push_at(instruction->pc)) {
    instruction->access = ACCESS_NONE;
  }
}

void trace_select(Trace *trace, CodeSpan span) {
  uintptr_t pc = trace->block->pc, end = pc + 1;
  unsigned branches = 0;
  bool saved_sp = false, goes_on = true;
  trace->code = span.kind;
  trace->count = trace->loop = 0;
  trace->slots = 0;
  trace->wide = trace->ends_irregular = false;
  while (goes_on && trace->count < MAX_TRACE && (!trace->count || may_include(trace, span, pc))) {
    Instruction *instruction = &trace->positions[trace->count].instruction;
    instruction_recall(pc, range_end(span.range), instruction);
    end = pc_after(instruction);
    trace->ends_irregular = instruction->access == ACCESS_IRREGULAR && trace->path == PATH_FAST;
    if (trace->ends_irregular) break;
    // Code that puts the stack pointer away and then takes another is switching between coroutines.
    saved_sp |= instruction->saves_sp;
    if (saved_sp && instruction->stack == STACK_MOVE && instruction->sum.from != RSP && instruction->sum.from != RBP)
      instruction->stack = STACK_SWITCH;
    if (instruction->stack == STACK_MOVE && (instruction->sum.from != RSP || instruction->sum.amount > 0) &&
        reads_what_it_frees(instruction, range_end(span.range)))
      instruction->stack = STACK_SWITCH;
    if (span.kind == CODE_STABLE) note_pushed_frame(instruction);
    if (instruction->flow == FLOW_CALL && span.kind == CODE_STABLE) skip_linkage_stub(instruction, span);
    trace->wide |= instruction->wide;
    trace->slots |= instruction->reads | instruction->writes;
    trace->count++;
    goes_on = goes_on_after(trace, instruction, &branches);
    pc = instruction->flow == FLOW_JUMP ? instruction->target : pc_after(instruction);
  }
  trace->positions[trace->count].instruction = (Instruction){.pc = pc};
  trace->block->extent = (uint16_t)max_size(trace->block->extent, end - trace->block->pc);
}

bool trace_repeat_loop(Trace *trace) {
  unsigned count = trace->count;
  if (!count || trace->path != PATH_FAST || trace->code != CODE_STABLE) return false;
  const Instruction *last = &trace->positions[count - 1].instruction;
  if (last->target != trace->block->pc || (last->flow != FLOW_BRANCH && last->flow != FLOW_JUMP)) return false;
  for (unsigned i = 0; i < count; i++)
    if (trace->positions[i].instruction.stack != STACK_UNCHANGED) return false;
  trace->positions[2 * count].instruction = trace->positions[count].instruction;
  for (unsigned i = 0; i < count; i++) trace->positions[count + i].instruction = trace->positions[i].instruction;
  trace->loop = count;
  trace->count *= 2;
  return true;
}

static void follow_values(Trace *trace) {
  int32_t roots = 0;
  for (Reg name = RAX; name < NO_REG; name++) trace->positions[0].values[name] = (Value){roots++, 0};
  for (Position *before = trace->positions; before < trace->positions + trace->count; before++) {
    Value *values = before[1].values;
    for (Reg name = RAX; name < NO_REG; name++) values[name] = before->values[name];
    FOR_EACH_SLOT(name, before->instruction.writes & 0xffff) values[name] = (Value){roots++, 0};
    Sum sum = before->instruction.sum;
    if (sum.to == NO_REG) continue;
    int64_t offset = (int64_t)before->values[sum.from].offset + sum.amount;
    if (offset > -MAX_OFFSET && offset < MAX_OFFSET)
      values[sum.to] = (Value){before->values[sum.from].root, (int32_t)offset};
  }
}

// Just before a branch some flag is live in any case. Which ones matters only if they were not all written together.
static bool flags_written_together(const Trace *trace, unsigned branch) {
  while (branch--) {
    unsigned killed = trace->positions[branch].instruction.flags_killed;
    if (killed) return killed == ALL_FLAGS;
  }
  return true;
}

// An instruction such as cmp or stc, whose flags nothing in the trace has read, must be meant for what comes after it.
static bool sets_flags_on_purpose(const Trace *trace) {
  for (unsigned i = trace->count; i--;) {
    const Instruction *instruction = &trace->positions[i].instruction;
    if (instruction->writes & SLOT(SLOT_FLAGS)) return instruction->only_sets_flags;
    if (instruction->flags_read) break;
  }
  return false;
}

static unsigned flags_live_at_end(const Trace *trace) {
  const Position *end = &trace->positions[trace->count];
  if (trace->count && end[-1].instruction.flow == FLOW_BRANCH && flags_written_together(trace, trace->count - 1))
    return ALL_FLAGS;
  if (!trace->count || falls_through(&end[-1].instruction)) return flags_live_at(end->instruction.pc, ALL_FLAGS);
  if (trace->code != CODE_STABLE || sets_flags_on_purpose(trace)) return ALL_FLAGS;
  // A jump table's last addition sets the flags only by the way.
  const Instruction *last = &end[-1].instruction;
  if (last->flow == FLOW_JUMP_INDIRECT && last->operand.direct && trace->count > 1 &&
      end[-2].instruction.flags_killed == ALL_FLAGS && (end[-2].instruction.writes & SLOT(last->operand.base)))
    return 0;
  return flags_live_past(last, ALL_FLAGS);
}

static void follow_liveness(Trace *trace) {
  unsigned flags = flags_live_at_end(trace);
  SlotSet dead = 0;
  trace->positions[trace->count].flags_live = flags;
  trace->positions[trace->count].dead = 0;
  for (unsigned i = trace->count; i--;) {
    Position *position = &trace->positions[i];
    const Instruction *instruction = &position->instruction;
    if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_COUNTED_BRANCH) {
      bool any = instruction->flags_read && flags_written_together(trace, i);
      flags |=
          any ? ALL_FLAGS : flags_live_past(instruction, ALL_FLAGS) | flags_live_at(pc_after(instruction), ALL_FLAGS);
      dead = 0;
    }
    flags = (flags & ~(unsigned)instruction->flags_killed) | instruction->flags_read;
    dead = (dead | instruction->kills) & ~instruction->reads;
    position->flags_live = flags;
    position->dead = dead & ~(SLOT(RSP) | SLOT(RBP)); // unwinding needs these, up to the last instruction
  }
}

void trace_analyse(Trace *trace) {
  follow_values(trace);
  follow_liveness(trace);
}

bool trace_stack_move(const Trace *trace, unsigned index, int64_t *bytes) {
  Value before = trace->positions[index].values[RSP], after = trace->positions[index + 1].values[RSP];
  *bytes = (int64_t)after.offset - before.offset;
  return before.root == after.root;
}
