#include "runtime/arch/x86_64/decode/lookahead.h"
#include "runtime/arch/x86_64/decode/memo.h"
#include "runtime/modules/modules.h"
#include "runtime/translator/code.h"

enum { FLAGS_BUDGET = 256, FRAME_BUDGET = 512, FLAG_RETURNERS = 256, FRAMES_REMEMBERED = 1024 };

static Range flag_returners[FLAG_RETURNERS];
static size_t flag_returner_count;

static bool returns_flags(uintptr_t pc) {
  for (size_t i = 0; i < flag_returner_count; i++)
    if (range_holds(flag_returners[i], pc)) return true;
  return false;
}

// The flags that are live beyond an instruction after which the next one cannot be known.
static unsigned live_beyond(const Instruction *instruction, unsigned wanted) {
  switch (instruction->flow) {
  case FLOW_RETURN: return returns_flags(instruction->pc) ? wanted : 0;
  case FLOW_JUMP_INDIRECT: return instruction->operand.base == RIP ? 0 : wanted; // through the GOT, so to a function
  case FLOW_CALL_INDIRECT:
  case FLOW_TRAP: return 0;
  default: return wanted;
  }
}

// With `certain`, returns only the flags that the code is seen to read.
static unsigned scan_flags(uintptr_t pc, unsigned wanted, bool certain, int *budget) {
  unsigned live = 0;
  CodeSpan span = {0};
  while (wanted && !code_is_ours(pc)) {
    if (!range_holds(span.range, pc)) span = code_span_at(pc);
    if (span.kind == CODE_NONE || (span.kind == CODE_VOLATILE && !certain) || --*budget < 0)
      return certain ? live : live | wanted;
    Instruction instruction;
    instruction_recall(pc, range_end(span.range), &instruction);
    live |= wanted & instruction.flags_read;
    wanted &= ~(unsigned)(instruction.flags_read | instruction.flags_killed);
    if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_COUNTED_BRANCH)
      live |= scan_flags(instruction.target, wanted, certain, budget);
    if (falls_through(&instruction) || instruction.flow == FLOW_SYSCALL) pc = pc_after(&instruction);
    else if (instruction.flow == FLOW_JUMP || (instruction.flow == FLOW_CALL && !certain)) pc = instruction.target;
    else return certain ? live : live | live_beyond(&instruction, wanted);
  }
  return live;
}

unsigned flags_live_at(uintptr_t pc, unsigned wanted) { return scan_flags(pc, wanted, false, &(int){FLAGS_BUDGET}); }

unsigned flags_live_past(const Instruction *instruction, unsigned wanted) {
  if (instruction->flow == FLOW_SYSCALL) return flags_live_at(pc_after(instruction), wanted);
  return instruction->target ? flags_live_at(instruction->target, wanted) : live_beyond(instruction, wanted);
}

Range note_flags_across(const Instruction *call) {
  enum { NEARBY = 6 };
  if (returns_flags(call->target) || !scan_flags(pc_after(call), ALL_FLAGS, true, &(int){NEARBY})) return (Range){0};
  Range callee = function_around(call->target);
  if (!callee.size && call->target) callee = code_span_at(call->target).range;
  if (!call->target || flag_returner_count == FLAG_RETURNERS) { // it could be any, or they are too many to tell apart
    flag_returner_count = 0;
    callee = (Range){0, SIZE_MAX};
  }
  return flag_returners[flag_returner_count++] = callee;
}

static FrameSize measure_frame(Range function) {
  enum { LARGEST_ALIGNMENT = 64 };
  int64_t sp = 0, lowest_sp = 0, bp = 0, lowest = 0; // relative to the return address
  bool framed = false, calls = false;
  int budget = FRAME_BUDGET;
  Instruction instruction;
  for (uintptr_t pc = function.start; pc < range_end(function) && !calls && budget--; pc = pc_after(&instruction)) {
    instruction_recall(pc, range_end(function), &instruction);
    calls = instruction.flow == FLOW_CALL || instruction.flow == FLOW_CALL_INDIRECT;
    Sum sum = instruction.sum;
    if (sum.to == RSP && sum.from == RSP) sp += sum.amount;
    if (instruction.stack == STACK_GROW) sp -= LARGEST_ALIGNMENT;
    if (sum.to == RBP && sum.from == RSP && !framed) framed = true, bp = sp + sum.amount;
    if (sp < lowest_sp) lowest_sp = sp;
    Rm operand = instruction.operand;
    if (operand.direct || (operand.base != RSP && (operand.base != RBP || !framed))) continue;
    int64_t reach = (operand.base == RSP ? lowest_sp : bp) + operand.offset;
    if (reach < lowest) lowest = reach;
  }
  FrameSize size = {.calls = calls, .below_bp = framed && bp > lowest_sp ? (size_t)(bp - lowest_sp) : 0};
  if (!calls && lowest < lowest_sp)
    size.leaf_bytes = round_up(min_size((size_t)-lowest, (size_t)-lowest_sp + ABI_RED_ZONE), 8);
  return size;
}

FrameSize frame_size_at(uintptr_t pc) {
  static struct {
    Range function;
    FrameSize size;
  } remembered[FRAMES_REMEMBERED];
  Range function = function_around(pc);
  CodeSpan span = code_span_at(pc);
  if (!function.size || span.kind != CODE_STABLE || !range_holds(span.range, function.start)) return (FrameSize){0};
  __typeof__(*remembered) *known = &remembered[function.start / 16 % FRAMES_REMEMBERED];
  if (known->function.start != function.start || known->function.size != function.size) {
    known->function = function;
    known->size = measure_frame(function);
  }
  return known->size;
}

// The function's first change to the stack that saves no register, if that is `push rax` and rax was not just set.
static bool find_idle_push(Range function, Instruction *instruction, bool *framed) {
  SlotSet written = 0;
  int budget = FRAME_BUDGET;
  for (uintptr_t pc = function.start; pc < range_end(function) && budget--; pc = pc_after(instruction)) {
    instruction_recall(pc, range_end(function), instruction);
    bool pushes = instruction->stack == STACK_PUSH && instruction->access == ACCESS_NONE;
    if (pushes && instruction->reads & SLOT(RAX)) return !(written & SLOT(RAX));
    if (pushes ? !(instruction->reads & CALLEE_SAVED_SLOTS) : instruction->stack != STACK_UNCHANGED) break;
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_CALL_INDIRECT) break;
    *framed |= instruction->sum.to == RBP && instruction->sum.from == RSP;
    written = is_branch(instruction) ? 0 : written | instruction->writes;
  }
  return false;
}

uintptr_t allocating_push_at(uintptr_t pc) {
  Range function = function_around(pc);
  Instruction push, next;
  bool framed = false;
  if (!range_contains(code_span_at(pc).range, function) || !find_idle_push(function, &push, &framed)) return 0;
  int budget = 8 * FRAME_BUDGET;
  for (pc = pc_after(&push); pc < range_end(function) && budget--; pc = pc_after(&next)) {
    instruction_recall(pc, range_end(function), &next);
    if (pc == pc_after(&push) && next.stack != STACK_UNCHANGED) break; // more registers or arguments follow
    bool computed = next.sum.to != NO_REG && next.sum.to != RSP;
    Rm named = computed ? (Rm){.base = next.sum.from, .offset = next.sum.amount} : next.operand;
    if (!computed && named.index == NO_REG) continue;
    if (named.base == RSP ? (uint64_t)named.offset < 8 : named.base == RBP && framed && named.offset < 0)
      return push.pc;
  }
  return 0;
}

bool reads_what_it_frees(const Instruction *move, uintptr_t end) {
  enum { NEARBY = 4 };
  if (move->sum.to != RSP) return false;
  Instruction next = *move;
  for (int i = 0; i < NEARBY && pc_after(&next) < end; i++) {
    instruction_recall(pc_after(&next), end, &next);
    if (next.stack != STACK_UNCHANGED || is_branch(&next)) break;
    Rm from = next.operand;
    int64_t above = from.base == RSP ? from.offset : from.base == move->sum.from ? from.offset - move->sum.amount : 0;
    if (next.access != ACCESS_NONE && from.index == NO_REG && above < 0) return next.access == ACCESS_LOAD;
    if (next.writes & SLOT(move->sum.from)) break;
  }
  return false;
}

// Hand-written code may call and still keep something there, but then names it by the stack or frame pointer.
size_t red_zone_for(uintptr_t pc, Rm operand) {
  return operand.base == RSP || operand.base == RBP || !frame_size_at(pc).calls ? ABI_RED_ZONE : 0;
}
