#include "runtime/arch/x86_64/emit/stack.h"
#include "runtime/arch/x86_64/decode/lookahead.h"
#include "runtime/arch/x86_64/decode/memo.h"
#include "runtime/arch/x86_64/emit/tests.h"
#include "runtime/languages/main_frame.h"
#include "runtime/modules/modules.h"
#include "runtime/shadow/plain_ranges.h"

enum {
  WORD = 8,
  SSE = 16,
  SSE_PAYS = 64,    // from this size on, borrowing a vector register saves stores
  MAX_INLINE = 768, // beyond it the dispatcher's `rep stos` is as fast
  BORROWED_VECTOR = 15,
  DEFINED = 0,
  FRESH = -1,
};

static void fill(Emitter *e, Rm shadow, size_t size, int32_t pattern) {
  unsigned width = piece_width(size, WORD);
  if (size < SSE_PAYS || pattern != FRESH) {
    FOR_EACH_PIECE(offset, size, width) STORE_CONSTANT(e, width, shifted(shadow, (int64_t)offset), pattern);
    return;
  }
  STORE_CONSTANT(e, WORD, shadow, FRESH); // if any store faults this one does, while the register is the program's
  SSE_STORE(e, CPU(vector_spill), BORROWED_VECTOR);
  SSE_ALL_ONES(e, BORROWED_VECTOR);
  FOR_EACH_PIECE(offset, size - WORD, SSE) SSE_STORE(e, shifted(shadow, WORD + (int64_t)offset), BORROWED_VECTOR);
  SSE_LOAD(e, BORROWED_VECTOR, CPU(vector_spill));
}

static void emit_fill(Trace *trace, unsigned index, Rm operand, size_t size, int32_t pattern) {
  if (trace->path == PATH_STEP) return; // the stack pointer may be the wild address
  unsigned needs = needs_general_form(trace, operand) ? NEED_FLAGS | NEED_SCRATCH : 0;
  Spill spill = spill_begin(trace, &trace->positions[index], needs, registers_in(operand));
  spill_add_recovery(trace, &spill, shadow_class_of(operand));
  fill(trace->hot, emit_shadow_address(trace, trace->hot, operand, spill.scratch), size, pattern);
  spill_restore(trace->hot, &spill);
}

void emit_define(Trace *trace, unsigned index, Rm operand, size_t size) {
  emit_fill(trace, index, operand, size, DEFINED);
}

static Exit *emit_frame_died(Emitter *e, size_t bytes) {
  return emit_exit(e, (Exit){.kind = EXIT_FRAME_DIED, .bytes = bytes});
}

static void emit_died_inline(Emitter *e, size_t bytes) {
  Exit *exit = emit_frame_died(e, bytes);
  exit->stub = e->at;
}

// `above` more bytes, from the stack pointer up, die with them.
static void emit_deaths(Trace *trace, unsigned index, size_t above) {
  size_t below = trace->dead_stack;
  trace->dead_stack = 0;
  if (below > MAX_INLINE) {
    emit_died_inline(trace->hot, below);
    below = 0;
  }
  if (below + above) emit_fill(trace, index, at(RSP, -(int64_t)below), below + above, FRESH);
}

void emit_dead_stack(Trace *trace, unsigned index) { emit_deaths(trace, index, 0); }

// An epilogue that goes by the frame pointer frees what the prologue took, unless alloca has taken more. The stack
// pointer is about to be overwritten, so it can serve for the comparison. Returns how many bytes then die, or 0.
static size_t emit_frame_guess(Trace *trace, unsigned index) {
  const Position *position = &trace->positions[index];
  Sum sum = position->instruction.sum;
  int64_t size = sum.from == RBP ? (int64_t)frame_size_at(position->instruction.pc).below_bp : 0;
  if (sum.to != RSP || !size || size + sum.amount <= 0 || !fits_int32(size)) return 0;
  Emitter *e = trace->hot, *cold = trace->cold;
  if (position->flags_live) return 0;
  LEA(e, RSP, at(RSP, size));
  ALU(e, ALU_CMP, 8, RSP, reg(RBP));
  BRANCH(e, IF_BELOW, cold->at);
  LEA(cold, RSP, at(RSP, -size));
  STORE(cold, 8, CPU(old_sp), RSP);
  LEA(cold, RSP, at(RBP, sum.amount < 0 ? sum.amount : 0));
  emit_frame_died(cold, 0)->stub = e->at;
  return (size_t)(size + sum.amount);
}

static bool begins_epilogue(const Trace *trace, unsigned index) {
  if (trace->positions[index].instruction.stack != STACK_MOVE) return false;
  while (++index < trace->count && trace->positions[index].instruction.stack == STACK_POP)
    if (trace->positions[index].instruction.flow == FLOW_RETURN) break;
  return index < trace->count && trace->positions[index].instruction.flow == FLOW_RETURN;
}

static bool is_called_by_fortran_main(uintptr_t pc) {
  Instruction call;
  for (uintptr_t at = main_frame_caller.start; at < range_end(main_frame_caller); at += call.length) {
    instruction_recall(at, range_end(main_frame_caller), &call);
    if (call.flow == FLOW_UNDECODABLE) break;
    if (call.flow == FLOW_CALL && range_holds(function_around(call.target), pc)) return true;
  }
  return false;
}

void emit_stack_before(Trace *trace, unsigned index) {
  const Instruction *instruction = &trace->positions[index].instruction;
  if (main_frame_caller.size && begins_epilogue(trace, index) && is_called_by_fortran_main(instruction->pc)) {
    Exit *exit = emit_exit(trace->hot, (Exit){.kind = EXIT_MAIN_FRAME, .pc = instruction->pc});
    exit->stub = trace->hot->at;
  }
  int64_t moved;
  bool exact = trace_stack_move(trace, index, &moved);
  bool only_rises = instruction->stack == STACK_POP || (instruction->access == ACCESS_NONE && exact && moved >= 0);
  if (instruction->flow == FLOW_RETURN) {
    trace->dead_stack = max_size(trace->dead_stack, frame_size_at(instruction->pc).leaf_bytes);
    emit_deaths(trace, index, WORD);
  } else if (is_branch(instruction) || !only_rises) {
    emit_dead_stack(trace, index);
  }
  if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_CALL_INDIRECT)
    emit_define(trace, index, at(RSP, -WORD), WORD);
  if (instruction->stack == STACK_PUSH)
    emit_define(trace, index, at(RSP, instruction->sum.amount), (size_t)-instruction->sum.amount);
}

void emit_stack_last(Trace *trace, unsigned index) {
  bool unknown =
      trace->positions[index].instruction.stack == STACK_MOVE && !trace_stack_move(trace, index, &(int64_t){0});
  trace->foreseen_death = unknown ? emit_frame_guess(trace, index) : 0;
  if (unknown && !trace->foreseen_death) STORE(trace->hot, 8, CPU(old_sp), RSP);
}

void emit_stack_after(Trace *trace, unsigned index) {
  StackEffect effect = trace->positions[index].instruction.stack;
  int64_t moved;
  if (effect == STACK_SWITCH && !plain_ranges_ended && !trace_stack_move(trace, index, &moved)) {
    Exit *exit =
        emit_exit(trace->hot, (Exit){.kind = EXIT_STACK_SWITCHED, .pc = trace->positions[index].instruction.pc});
    exit->stub = trace->hot->at;
  }
  if (effect != STACK_POP && effect != STACK_MOVE) return;
  if (trace_stack_move(trace, index, &moved)) trace->dead_stack += moved > 0 ? (size_t)moved : 0;
  else if (trace->foreseen_death) trace->dead_stack += trace->foreseen_death;
  else if (effect == STACK_MOVE) emit_died_inline(trace->hot, 0);
}
