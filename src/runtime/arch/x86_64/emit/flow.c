#include "runtime/arch/x86_64/emit/flow.h"
#include "runtime/arch/x86_64/decode/lookahead.h"
#include "runtime/arch/x86_64/emit/floats.h"
#include "runtime/arch/x86_64/emit/race_tests.h"

enum { WORD = 8, DISPLACEMENT = 4 };

// Until `pc` has such an entry, the stub that is returned asks for one, and is then patched with the branch to it.
static const uint8_t *destination(Chunk *chunk, uintptr_t pc, EntryPoint entry, Exit **exit) {
  const Block *block = block_find(pc);
  const uint8_t *code = block ? block->code[entry] : NULL;
  *exit = NULL;
  if (code && within_reach(chunk->hot.at, (uintptr_t)code)) return code;
  emit_patchable(&chunk->cold, 0, REDIRECT_BYTES);
  uint8_t *stub = chunk->cold.at;
  *exit = emit_exit(&chunk->cold, (Exit){.kind = EXIT_LINK, .pc = pc, .entry = (uint8_t)entry, .stub = stub});
  return stub;
}

void emit_branch_to(Chunk *chunk, Emitter *e, Condition condition, uintptr_t pc, EntryPoint entry) {
  Exit *exit;
  if (chunk->is_racing && entry <= PATH_SLOW && has_racing_copy(pc)) entry += PATH_FAST_RACING;
  if (e == &chunk->cold) { // the stub, if there is one, is the branch
    const uint8_t *code = destination(chunk, pc, entry, &exit);
    if (!exit) BRANCH(e, ALWAYS, code);
    return;
  }
  const uint8_t *code = destination(chunk, pc, entry, &exit);
  if (exit) emit_patchable(e, condition == ALWAYS ? 1 : 2, DISPLACEMENT);
  uint8_t *branch = BRANCH(e, condition, code);
  if (exit) exit->branch = branch;
}

static void add_recovery(Trace *trace, uintptr_t pc, uint8_t pushed) {
  recovery_add(trace->chunk, trace->hot,
               (RecoveryEntry){.pc = pc, .block = trace->block, .spilled = NO_REG, .pushed = pushed});
}

// The operand is too far from the cache for RIP-relative addressing, so a borrowed register takes RIP's place.
static void emit_far_instruction(Trace *trace, const Instruction *instruction) {
  enum { REGISTER_FIELD = 0x38, WITH_DISPLACEMENT = 0x80, EIGHT = 0xff };
  SlotSet encodable = instruction->extended_base ? (EIGHT << R8) & ~SLOT(R12) : EIGHT; // %rsp and %r12 need a SIB byte
  Reg base = any_register_but(instruction->reads | instruction->writes | ~encodable);
  STORE(trace->hot, 8, CPU(spill), base);
  LOAD_CONSTANT(trace->hot, base, (uint64_t)instruction->operand.offset);
  recovery_add(trace->chunk, trace->hot,
               (RecoveryEntry){.pc = instruction->pc,
                               .block = trace->block,
                               .spilled = NO_REG,
                               .second = base,
                               .second_in = IN_CPU_SPILL,
                               .relies_on_trap = trace->relies_on_trap});
  uint8_t *modrm = trace->hot->at + instruction->modrm_at;
  emit_bytes(trace->hot, (const void *)instruction->pc, instruction->length);
  *modrm = WITH_DISPLACEMENT | (*modrm & REGISTER_FIELD) | (base & 7);
  emit_integer(&(Emitter){modrm + 1}, 0, DISPLACEMENT);
  LOAD(trace->hot, 8, base, CPU(spill));
}

static void emit_verbatim(Trace *trace, const Instruction *instruction) {
  Emitter *e = trace->hot;
  if (instruction->modrm_at && !within_reach(e->at, (uintptr_t)instruction->operand.offset)) {
    emit_far_instruction(trace, instruction);
    return;
  }
  recovery_add(trace->chunk, trace->hot,
               (RecoveryEntry){.pc = instruction->pc,
                               .block = trace->block,
                               .spilled = NO_REG,
                               .verbatim = true,
                               .relies_on_trap = trace->relies_on_trap});
  Emitter displacement = {e->at + instruction->modrm_at + 1};
  emit_bytes(e, (const void *)instruction->pc, instruction->length);
  if (instruction->modrm_at)
    emit_integer(&displacement, (uint64_t)instruction->operand.offset - (uintptr_t)e->at, DISPLACEMENT);
}

static Rm lookup_entry(LookupKind kind) {
  return (Rm){.offset = (int64_t)lookup_tables[kind], .base = NO_REG, .index = RCX, .scale = WORD};
}

// Leaves the target at TARGET_AT, and its index in %rcx.
static void emit_load_target(Trace *trace, const Instruction *instruction) {
  Emitter *e = trace->hot;
  Rm operand = instruction->operand;
  STORE(e, 8, at(RSP, SPILL_AT), RCX);
  if (operand.base == RIP && !within_reach(e->at, (uintptr_t)operand.offset)) {
    LOAD_CONSTANT(e, RCX, (uint64_t)operand.offset);
    operand = at(RCX, 0);
  }
  if (!operand.direct) LOAD(e, 8, RCX, operand);
  Reg target = operand.direct ? operand.base : RCX;
  STORE(e, 8, at(RSP, TARGET_AT), target);
  LOAD(e, 2, RCX, reg(target));
}

static void emit_target_check(Chunk *chunk, uintptr_t pc, LookupKind kind) {
  static const int spill_moved[] = {
      [LOOKUP_RETURN] = -WORD, [LOOKUP_CALL] = 2 * WORD}; // by what was popped or pushed since
  Emitter *e = &chunk->hot;
  if (kind == LOOKUP_RETURN) POP(e, RCX);
  else LOAD(e, 8, RCX, at(RSP, TARGET_AT + spill_moved[kind]));
  if (fits_int32((int64_t)pc)) ALU_CONSTANT(e, ALU_CMP, 8, reg(RCX), (int32_t)pc);
  else ALU(e, ALU_CMP, 8, RCX, nearby(chunk_constant(chunk, pc)));
  BRANCH(e, IF_NOT_ZERO, kind == LOOKUP_RETURN ? chunk->popped_and_missed : chunk->missed[kind]);
  LOAD(e, 8, RCX, at(RSP, SPILL_AT + spill_moved[kind]));
  if (flags_live_at(pc, ALL_FLAGS)) emit_restore_flags(e);
}

void emit_branch_entry(Chunk *chunk, uintptr_t pc, EntryPoint entry) {
  if (entry != VIA_DIRECT_CALL) emit_target_check(chunk, pc, entry - VIA_RETURN_LOOKUP);
  if (entry == VIA_DIRECT_CALL || entry == VIA_CALL_LOOKUP) LEA(&chunk->hot, RSP, at(RSP, WORD));
  if (entry == VIA_JUMP_LOOKUP || entry == VIA_CALL_LOOKUP) emit_math_entry(chunk, pc, entry == VIA_JUMP_LOOKUP);
}

static void emit_push_address(Trace *trace, uintptr_t address) {
  if (fits_int32((int64_t)address)) PUSH_CONSTANT(trace->hot, (int32_t)address);
  else PUSH(trace->hot, nearby(chunk_constant(trace->chunk, address)));
}

static bool emit_call(Trace *trace, const Instruction *call) {
  Emitter *e = trace->hot;
  bool direct = call->flow == FLOW_CALL;
  if (!direct) emit_load_target(trace, call);
  Block *site = block_for(call->pc), *after = block_for(pc_after(call));
  if (site->code[VIA_CALL_SITE] && trace->code == CODE_STABLE) {
    JUMP_ANYWHERE(e, site->code[VIA_CALL_SITE]);
    return false;
  }
  if (trace->code == CODE_STABLE) site->code[VIA_CALL_SITE] = e->at;
  add_recovery(trace, call->pc, 0);
  emit_push_address(trace, after->pc);
  add_recovery(trace, call->pc, WORD);
  if (direct) {
    Exit *exit;
    const uint8_t *callee = destination(trace->chunk, call->target, VIA_DIRECT_CALL, &exit);
    if (exit) emit_patchable(e, 1, DISPLACEMENT);
    uint8_t *branch = CALL(e, callee);
    if (exit) exit->branch = branch;
  } else {
    CALL_THROUGH(e, lookup_entry(LOOKUP_CALL));
  }
  return true;
}

static void emit_return(Trace *trace, const Instruction *instruction) {
  Emitter *e = trace->hot;
  STORE(e, 8, at(RSP, SPILL_AT + instruction->popped), RCX);
  if (instruction->popped) {
    LOAD(e, 8, RCX, at(RSP, 0));
    LEA(e, RSP, at(RSP, instruction->popped));
    STORE(e, 8, at(RSP, 0), RCX);
  }
  LOAD(e, 2, RCX, at(RSP, 0));
  PUSH(e, lookup_entry(LOOKUP_RETURN));
  LEA(e, RCX, nearby(e->at)); // so that a return to nowhere can be blamed on this one
  RET(e);
}

static void emit_counted_branch(Trace *trace, const Instruction *instruction) {
  Emitter *e = trace->hot;
  emit_bytes(e, (const void *)instruction->pc, instruction->length);
  uint8_t *taken = e->at - 1, *not_taken = SKIP(e, ALWAYS);
  land(e, taken);
  emit_branch_to(trace->chunk, e, ALWAYS, instruction->target, PATH_FAST);
  land(e, not_taken);
}

// The first round of a loop runs on into the second, which goes back to its own start.
static bool emit_loop_edge(Trace *trace, unsigned index) {
  const Instruction *instruction = &trace->positions[index].instruction;
  Condition condition = instruction->flow == FLOW_JUMP ? ALWAYS : instruction->condition;
  if (!trace->loop || (index + 1) % trace->loop) return false;
  if (index + 1 == trace->count) BRANCH(trace->hot, condition, trace->loop_start);
  else if (condition != ALWAYS)
    emit_branch_to(trace->chunk, trace->hot, condition ^ 1, pc_after(instruction), PATH_FAST);
  return true;
}

static void emit_exit_for(Trace *trace, const Instruction *instruction, ExitKind kind) {
  emit_exit(trace->hot, (Exit){.kind = kind, .pc = instruction->pc, .length = instruction->length});
}

bool emit_instruction(Trace *trace, unsigned index) {
  const Instruction *instruction = &trace->positions[index].instruction;
  Emitter *e = trace->hot;
  if (emit_loop_edge(trace, index)) return false;
  bool looks_up = instruction->flow >= FLOW_JUMP_INDIRECT && instruction->flow <= FLOW_RETURN;
  if (looks_up) add_recovery(trace, instruction->pc, 0);
  if (looks_up && trace->positions[index + 1].flags_live) emit_save_flags(e);
  switch (instruction->flow) {
  case FLOW_NOTHING: break;
  case FLOW_NEXT: emit_verbatim(trace, instruction); break;
  case FLOW_TRAP: emit_verbatim(trace, instruction); break;
  case FLOW_BRANCH: emit_branch_to(trace->chunk, e, instruction->condition, instruction->target, PATH_FAST); break;
  case FLOW_COUNTED_BRANCH: emit_counted_branch(trace, instruction); break;
  case FLOW_JUMP:
    if (index + 1 == trace->count && !trace->ends_irregular)
      emit_branch_to(trace->chunk, e, ALWAYS, instruction->target, PATH_FAST);
    break;
  case FLOW_CALL:
  case FLOW_CALL_INDIRECT: return emit_call(trace, instruction);
  case FLOW_JUMP_INDIRECT:
    emit_load_target(trace, instruction);
    JUMP_THROUGH(e, lookup_entry(LOOKUP_JUMP));
    break;
  case FLOW_RETURN: emit_return(trace, instruction); break;
  case FLOW_TRANSACTION: // a transaction may always abort, and one that spanned our exits would
    LOAD_CONSTANT(e, RAX, 0);
    emit_branch_to(trace->chunk, e, ALWAYS, instruction->target, PATH_FAST);
    break;
  case FLOW_SYSCALL: emit_exit_for(trace, instruction, EXIT_SYSCALL); break;
  case FLOW_CLIENT_REQUEST: emit_exit_for(trace, instruction, EXIT_CLIENT_REQUEST); break;
  case FLOW_UNSUPPORTED: emit_exit_for(trace, instruction, EXIT_UNSUPPORTED); break;
  case FLOW_UNDECODABLE:
    add_recovery(trace, instruction->pc, 0);
    UD2(e);
    break;
  }
  return false;
}
