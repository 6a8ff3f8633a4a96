#include "runtime/arch/x86_64/emit/bounds.h"
#include "runtime/arch/x86_64/bounds/plan.h"
#include "runtime/arch/x86_64/emit/spill.h"
#include "runtime/arch/x86_64/emit/stack.h"
#include "runtime/bounds/affine.h"

enum { WORD = 8, IF_LESS = 12, IF_GREATER = 15 };

// Two borrowed registers: one holds the address of the thread's cells.
typedef struct {
  Trace *trace;
  Spill spill;
  Reg cells, value;
  bool value_is_spilled;
} Scratch;

#define CELL(scratch, index, field) at((scratch)->cells, (int64_t)((index) * sizeof(Cell) + offsetof(Cell, field)))

static bool is_needed(const Trace *trace, unsigned index, const Action *action) {
  if (!action->state) return true;
  if (action->state->is_retired) return false;
  if (!action->loop.size || trace->path != PATH_FAST || (action->moves && action->state->left_heap)) return true;
  return !action->is_in_first_round ||
         !(range_holds(action->loop, trace->block->pc) || (trace->loop && index >= trace->loop));
}

static bool needs_value(const Action *action) {
  bool is_register = action->operand.base < NO_REG && action->operand.index == NO_REG && !action->operand.offset;
  return action->kind == ACTION_TEST || (action->kind == ACTION_CAPTURE && !is_register);
}

static Scratch scratch_begin(Trace *trace, unsigned index, const Action *actions) {
  const Position *position = &trace->positions[index];
  SlotSet in_use = 0;
  bool tests = false, wants_value = false;
  for (const Action *action = actions; action; action = action->next) {
    if (!is_needed(trace, index, action)) continue;
    if (action->kind == ACTION_TEST || action->kind == ACTION_CAPTURE) in_use |= registers_in(action->operand);
    if (action->kind == ACTION_TEST)
      in_use |= action->check->kind == CHECK_STRING       ? SLOT(RCX)
                : action->check->kind == CHECK_SUBSCRIPTS ? SLOT(RBP)
                                                          : 0;
    tests |= action->kind == ACTION_TEST;
    wants_value |= needs_value(action);
  }
  Scratch scratch = {trace, spill_begin(trace, position, NEED_SCRATCH | (tests ? NEED_FLAGS : 0), in_use),
                     .value = NO_REG};
  scratch.cells = scratch.spill.scratch;
  in_use |= SLOT(scratch.cells);
  if (wants_value && (scratch.value = any_register_but(in_use | ~position->dead)) == NO_REG) {
    scratch.value = any_register_but(in_use);
    scratch.value_is_spilled = true;
    spill_add_recovery(trace, &scratch.spill, SHADOW_NONE); // the stack may overflow
    STORE(trace->hot, WORD, at(RSP, SECOND_SPILL_AT), scratch.value);
  }
  LOAD(trace->hot, WORD, scratch.cells, thread_local_at(&thread_cells));
  return scratch;
}

static void scratch_restore(Emitter *e, const Scratch *scratch) {
  if (scratch->value_is_spilled) LOAD(e, WORD, scratch->value, at(RSP, SECOND_SPILL_AT));
  spill_restore(e, &scratch->spill);
}

// Cold code that hands the access to the dispatcher.
static Exit *emit_failure(const Scratch *scratch, const Action *test, const uint8_t **start) {
  Emitter *e = scratch->trace->cold;
  *start = e->at;
  emit_address(e, test->operand, scratch->value);
  STORE(e, WORD, CELL(scratch, FAILED_ACCESS_CELL, start), scratch->value);
  STORE(e, WORD, CELL(scratch, FAILED_ACCESS_CELL, size), RCX);
  scratch_restore(e, scratch);
  return emit_exit(e, (Exit){.kind = EXIT_BOUNDS, .pc = scratch->spill.position->instruction.pc, .check = test->check});
}

static void emit_object_test(const Scratch *scratch, const Action *test, const uint8_t *failed) {
  Emitter *e = scratch->trace->hot;
  LEA(e, scratch->value, test->operand);
  ALU(e, ALU_SUB, WORD, scratch->value, CELL(scratch, test->cell, start));
  if (test->check->span > WORD) {
    BRANCH(e, IF_BELOW, failed);
    ALU_CONSTANT(e, ALU_ADD, WORD, reg(scratch->value), (int32_t)test->check->span - 1);
  }
  ALU(e, ALU_CMP, WORD, scratch->value, CELL(scratch, test->cell, size));
  BRANCH(e, IF_NOT_BELOW, failed);
  STORE(e, WORD, CELL(scratch, test->cell, sp), RSP);
}

static void emit_load_bound(const Scratch *scratch, const ArrayReference *array, size_t dimension, bool is_upper) {
  Emitter *e = scratch->trace->hot;
  Location bound = array->shape->variables[dimension].bounds[is_upper];
  int64_t offset;
  if (array->storage == STORAGE_DESCRIPTOR) {
    LOAD(e, WORD, scratch->value, CELL(scratch, array->descriptor_cell, start));
    LOAD(e, WORD, scratch->value,
         at(scratch->value,
            (int64_t)(offsetof(ArrayDescriptor, dimensions[dimension].lower) + is_upper * sizeof(int64_t))));
  } else if (offset_from_cfa(bound, &offset)) {
    LOAD(e, WORD, scratch->value, at(RBP, offset - 2 * RETURN_ADDRESS_OFFSET));
    if (bound.bias) LEA(e, scratch->value, at(scratch->value, bound.bias));
  } else {
    LOAD_CONSTANT(e, scratch->value, (uint64_t)bound.offset);
  }
}

static void emit_subscript_tests(const Scratch *scratch, const BoundsCheck *check, const uint8_t *failed) {
  Trace *trace = scratch->trace;
  for (const ArrayReference *array = check->arrays; array < check->arrays + check->array_count; array++) {
    for (size_t i = 0; i < MAX_RANK; i++) {
      for (int is_upper = 0; array->cells[i] && is_upper <= (array->tested_ends >> i & 1); is_upper++) {
        emit_load_bound(scratch, array, i, is_upper);
        ALU(trace->hot, ALU_CMP, WORD, scratch->value, CELL(scratch, array->cells[i], start));
        BRANCH(trace->hot, is_upper ? (Condition)IF_LESS : (Condition)IF_GREATER, failed);
      }
    }
  }
}

static void emit_bookkeeping(const Scratch *scratch, const Action *action) {
  Emitter *e = scratch->trace->hot;
  if (needs_value(action)) emit_address(e, action->operand, scratch->value);
  if (action->kind == ACTION_CAPTURE)
    STORE(e, WORD, CELL(scratch, action->cell, start), needs_value(action) ? scratch->value : action->operand.base);
  else if (action->kind == ACTION_CAPTURE_SP) STORE(e, WORD, CELL(scratch, action->cell, sp), RSP);
  else STORE_CONSTANT(e, WORD, CELL(scratch, action->cell, sp), 0);
}

// Emits actions up to the first test, which ends the borrowing, since a failed one comes back with none. Returns the
// rest.
static Action *emit_run(Trace *trace, unsigned index, Action *action) {
  Scratch scratch = scratch_begin(trace, index, action);
  Exit *exit = NULL;
  for (; action && !exit; action = action->next) {
    if (!is_needed(trace, index, action)) continue;
    if (action->kind != ACTION_TEST) {
      emit_bookkeeping(&scratch, action);
      continue;
    }
    const uint8_t *failed;
    exit = emit_failure(&scratch, action, &failed);
    if (action->check->kind == CHECK_SUBSCRIPTS) emit_subscript_tests(&scratch, action->check, failed);
    else if (action->cell) emit_object_test(&scratch, action, failed);
    else BRANCH(trace->hot, ALWAYS, failed);
    if (trace->path == PATH_FAST && !range_holds(action->loop, trace->block->pc)) action->is_in_first_round = true;
  }
  scratch_restore(trace->hot, &scratch);
  if (exit) exit->stub = trace->hot->at;
  return action;
}

void emit_bounds_actions(Trace *trace, unsigned index) {
  Action *action = trace->code == CODE_STABLE ? actions_at(trace->positions[index].instruction.pc) : NULL;
  while (action) {
    if (!is_needed(trace, index, action)) {
      action = action->next;
      continue;
    }
    emit_dead_stack(trace, index);
    action = emit_run(trace, index, action);
  }
}
