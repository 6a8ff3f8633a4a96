#include "runtime/arch/x86_64/emit/bounds.h"
#include "runtime/arch/x86_64/bounds/plan.h"
#include "runtime/arch/x86_64/emit/spill.h"
#include "runtime/arch/x86_64/emit/stack.h"
#include "runtime/bounds/affine.h"

enum { WORD = 8 };

// Two borrowed registers: one holds the address of the thread's cells.
typedef struct {
  Trace *trace;
  Spill spill;
  Reg cells, value;
  bool value_is_spilled;
} Scratch;

#define CELL(scratch, index, field) at((scratch)->cells, (int64_t)((index) * sizeof(Cell) + offsetof(Cell, field)))

static bool is_first_round(const Trace *trace, unsigned index, const LoopState *loop) {
  return trace->path == PATH_FAST && !range_holds(loop->code, trace->block->pc) && !(trace->loop && index >= trace->loop);
}

static bool is_needed(const Trace *trace, unsigned index, const Action *action) {
  if (action->state && action->state->is_retired) return false;
  const LoopState *loop = action->check ? action->check->loop : NULL;
  if (!loop) return true;
  if (action->check->kind == CHECK_LOOP) return !loop->tests_every_round && is_first_round(trace, index, loop);
  if (action->guard && (loop->tests_every_round || !action->guard->is_in_first_round)) return true;
  return trace->path != PATH_FAST || is_first_round(trace, index, loop);
}

// A thread that is sent to the slow path in the first round must not lose its guard.
static bool looks_ahead(const Trace *trace, unsigned index, const Action *test) {
  const BoundsCheck *check = test->check;
  return check->looks_ahead && !check->loop->tests_every_round &&
         (trace->path != PATH_FAST || is_first_round(trace, index, check->loop));
}

static SlotSet registers_read_by(const Action *action) {
  if (action->kind != ACTION_TEST) return action->kind == ACTION_CAPTURE ? registers_in(action->operand) : 0;
  const Distance *distance = &action->distance;
  SlotSet read = registers_in(action->operand) | SLOT(RBP) | (action->check->kind == CHECK_STRING ? SLOT(RCX) : 0);
  if (action->check->looks_ahead) read |= registers_in(distance->limit) | SLOT(distance->counter) | SLOT(distance->stride);
  return read & GENERAL_SLOTS;
}

static bool is_pinned(const Action *action) { return action->kind == ACTION_TEST && action->state->pin; }

static bool needs_value(const Action *action) {
  bool is_register = action->operand.base < NO_REG && action->operand.index == NO_REG && !action->operand.offset;
  return action->kind == ACTION_TEST || (action->kind == ACTION_CAPTURE && !is_register);
}

// For the actions up to the first test.
static Scratch scratch_begin(Trace *trace, unsigned index, const Action *actions) {
  const Position *position = &trace->positions[index];
  SlotSet in_use = 0;
  bool tests = false, wants_value = false, wants_cells = false;
  for (const Action *action = actions; action && !tests; action = action->next) {
    if (!is_needed(trace, index, action)) continue;
    in_use |= registers_read_by(action);
    tests = action->kind == ACTION_TEST;
    wants_value |= needs_value(action);
    wants_cells |= !is_pinned(action);
  }
  Scratch scratch = {trace, spill_begin(trace, position, NEED_SCRATCH | (tests ? NEED_FLAGS : 0), in_use), NO_REG, NO_REG, false};
  *(wants_cells ? &scratch.cells : &scratch.value) = scratch.spill.scratch;
  if (!wants_cells) return scratch;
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

static void emit_last_address(Emitter *e, Reg to, const Action *test) {
  const Distance *distance = &test->distance;
  if (distance->limit.base == NO_REG) LOAD_CONSTANT(e, to, (uint64_t)distance->limit.offset);
  else LOAD(e, distance->size, to, distance->limit);
  ALU(e, ALU_SUB, distance->size, to, reg(distance->counter));
  if (distance->size < WORD) LOAD_SIGNED(e, distance->size, to, reg(to));
  if (distance->bias) LEA(e, to, at(to, distance->bias));
  if (distance->ratio != 1) IMUL_CONSTANT(e, to, reg(to), distance->ratio);
  if (distance->stride != NO_REG) IMUL(e, to, reg(distance->stride));
  Rm operand = test->operand;
  if (operand.base != NO_REG) ALU(e, ALU_ADD, WORD, to, reg(operand.base));
  operand.base = to;
  LEA(e, to, operand);
}

// Cold code that hands the access to the dispatcher.
static Exit *emit_failure(const Scratch *scratch, const Action *test, bool with_last, const uint8_t **start) {
  Emitter *e = scratch->trace->cold;
  Range *pinned = NULL;
  if (is_pinned(test)) {
    e->at = (uint8_t *)round_up((uintptr_t)e->at, sizeof *pinned);
    pinned = (Range *)e->at;
    emit_bytes(e, &test->state->pinned, sizeof *pinned);
  }
  *start = e->at;
  emit_address(e, test->operand, scratch->value);
  STORE(e, WORD, thread_local_at(&failed_test.address), scratch->value);
  if (with_last) emit_last_address(e, scratch->value, test);
  STORE(e, WORD, thread_local_at(&failed_test.more), test->check->kind == CHECK_STRING ? RCX : scratch->value);
  scratch_restore(e, scratch);
  return emit_exit(e, (Exit){.kind = EXIT_BOUNDS,
                             .pc = scratch->spill.position->instruction.pc,
                             .check = test->check,
                             .pinned = pinned});
}

// Of the address in the scratch register.
static void emit_range_test(const Scratch *scratch, const Action *test, const Range *pinned, const uint8_t *failed) {
  Emitter *e = scratch->trace->hot;
  Pin pin = test->state->pin;
  if (pin == PIN_TO_SP || pin == PIN_TO_BP) ALU(e, ALU_SUB, WORD, scratch->value, reg(pin == PIN_TO_SP ? RSP : RBP));
  ALU(e, ALU_SUB, WORD, scratch->value, pinned ? nearby(&pinned->start) : CELL(scratch, test->cell, start));
  if (test->check->span > WORD) {
    BRANCH(e, IF_BELOW, failed);
    ALU_CONSTANT(e, ALU_ADD, WORD, reg(scratch->value), (int32_t)test->check->span - 1);
  }
  ALU(e, ALU_CMP, WORD, scratch->value, pinned ? nearby(&pinned->size) : CELL(scratch, test->cell, size));
  BRANCH(e, IF_NOT_BELOW, failed);
}

static void emit_object_test(const Scratch *scratch, const Action *test, bool with_last, const Range *pinned,
                             const uint8_t *failed) {
  Emitter *e = scratch->trace->hot;
  LEA(e, scratch->value, test->operand);
  emit_range_test(scratch, test, pinned, failed);
  if (!pinned && test->check->kind == CHECK_OBJECT) STORE(e, WORD, CELL(scratch, test->cell, sp), RSP);
  if (!with_last) return;
  emit_last_address(e, scratch->value, test);
  emit_range_test(scratch, test, pinned, failed);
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
  } else if (offset_from_cfa(bound, &offset) || bound.has_field) {
    LOAD(e, WORD, scratch->value, at(RBP, offset - 2 * RETURN_ADDRESS_OFFSET));
    if (bound.has_field) LOAD(e, WORD, scratch->value, at(scratch->value, bound.field));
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
        BRANCH(trace->hot, is_upper ? IF_LESS : IF_GREATER, failed);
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
    const BoundsCheck *check = action->check;
    bool with_last = looks_ahead(trace, index, action);
    exit = emit_failure(&scratch, action, with_last, &failed);
    if (check->kind == CHECK_SUBSCRIPTS) emit_subscript_tests(&scratch, check, failed);
    else if (action->cell || exit->pinned) emit_object_test(&scratch, action, with_last, exit->pinned, failed);
    else BRANCH(trace->hot, ALWAYS, failed);
    if (check->loop && is_first_round(trace, index, check->loop)) action->is_in_first_round = true;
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
