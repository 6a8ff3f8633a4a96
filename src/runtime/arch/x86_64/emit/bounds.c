#include "runtime/arch/x86_64/emit/bounds.h"
#include "runtime/arch/x86_64/bounds/plan.h"
#include "runtime/arch/x86_64/emit/paths.h"
#include "runtime/arch/x86_64/emit/spill.h"
#include "runtime/arch/x86_64/emit/stack.h"
#include "runtime/arch/x86_64/emit/subscripts.h"

enum { WORD = 8, MAX_LOOP_BOUNDS = 8 };

// Two borrowed registers: one holds the address of the thread's cells.
typedef struct {
  Trace *trace;
  Spill spill;
  Reg cells, value;
  bool value_is_spilled;
} Scratch;

#define CELL(scratch, index, field) at((scratch)->cells, (int64_t)((index) * sizeof(Cell) + offsetof(Cell, field)))

static bool is_first_round(const Trace *trace, unsigned index, const LoopState *loop) {
  return trace->path == PATH_FAST && !range_holds(loop->code, trace->block->pc) &&
         !(trace->loop && index >= trace->loop);
}

static bool vouches_for_other_rounds(const Action *guard) {
  const BoundsCheck *check = guard->check;
  bool lacks_red_zones = check->has_short_steps && !check->is_counted && check->state->left_heap;
  return guard->is_in_first_round && !check->loop->tests_every_round && !lacks_red_zones;
}

// The slow path cannot tell which round it is in.
static bool may_be_first_round(const Trace *trace, unsigned index, const LoopState *loop) {
  return trace->path != PATH_FAST || is_first_round(trace, index, loop);
}

static bool is_needed(const Trace *trace, unsigned index, const Action *action) {
  if (action->state && action->state->is_retired) return false;
  if (action->check && action->check->kind == CHECK_SUBSCRIPTS)
    return subscripts_need_tests(trace, index, action->check);
  const LoopState *loop = action->check ? action->check->loop : NULL;
  if (!loop) return true;
  if (action->check->kind == CHECK_LOOP) return !loop->tests_every_round && may_be_first_round(trace, index, loop);
  return may_be_first_round(trace, index, loop) || (action->guard && !vouches_for_other_rounds(action->guard));
}

static bool looks_ahead(const Trace *trace, unsigned index, const Action *test) {
  const BoundsCheck *check = test->check;
  return check->is_counted && (!check->has_short_steps || check->state->left_heap) && !check->loop->tests_every_round &&
         may_be_first_round(trace, index, check->loop);
}

static SlotSet registers_read_by(const Action *action) {
  if (action->kind != ACTION_TEST) return action->kind == ACTION_CAPTURE ? registers_in(action->operand) : 0;
  const Distance *distance = &action->distance;
  SlotSet read = registers_in(action->operand) | SLOT(RBP) | (action->check->kind == CHECK_STRING ? SLOT(RCX) : 0);
  if (action->check->is_counted)
    read |= registers_in(distance->limit) | SLOT(distance->counter) | SLOT(distance->stride);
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
    wants_cells |= action->cell || (tests && subscripts_need_cells(action->check));
  }
  Scratch scratch = {trace, spill_begin(trace, position, NEED_SCRATCH | (tests ? NEED_FLAGS : 0), in_use), NO_REG,
                     NO_REG, false};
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
static Exit *emit_failure(const Scratch *scratch, const Action *test, const uint8_t **start) {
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
  if (test->check->is_counted) emit_last_address(e, scratch->value, test);
  STORE(e, WORD, thread_local_at(&failed_test.more), test->check->kind == CHECK_STRING ? RCX : scratch->value);
  scratch_restore(e, scratch);
  return emit_exit(e, (Exit){.kind = EXIT_BOUNDS,
                             .pc = scratch->spill.position->instruction.pc,
                             .check = test->check,
                             .pinned = pinned});
}

// `bounds` names a start and a size.
static void emit_comparison(Emitter *e, Reg address, Rm bounds, uint32_t span, const uint8_t *failed) {
  ALU(e, ALU_SUB, WORD, address, bounds);
  if (span > WORD) {
    BRANCH(e, IF_BELOW, failed);
    ALU_CONSTANT(e, ALU_ADD, WORD, reg(address), (int32_t)span - 1);
  }
  ALU(e, ALU_CMP, WORD, address, shifted(bounds, WORD));
  BRANCH(e, IF_NOT_BELOW, failed);
}

// Of the address in the scratch register.
static void emit_range_test(const Scratch *scratch, const Action *test, const Range *pinned, const uint8_t *failed) {
  Emitter *e = scratch->trace->hot;
  Pin pin = test->state->pin;
  if (pin == PIN_TO_SP || pin == PIN_TO_BP) ALU(e, ALU_SUB, WORD, scratch->value, reg(pin == PIN_TO_SP ? RSP : RBP));
  emit_comparison(e, scratch->value, pinned ? nearby(pinned) : CELL(scratch, test->cell, start), test->check->span,
                  failed);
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
    exit = emit_failure(&scratch, action, &failed);
    if (check->kind == CHECK_SUBSCRIPTS)
      emit_subscript_tests(trace, index, check, scratch.value, scratch.cells, failed);
    else if (action->cell || exit->pinned) emit_object_test(&scratch, action, with_last, exit->pinned, failed);
    else BRANCH(trace->hot, ALWAYS, failed);
    if (check->loop && is_first_round(trace, index, check->loop)) action->is_in_first_round = true;
  }
  scratch_restore(trace->hot, &scratch);
  if (exit) exit->stub = trace->hot->at;
  return action;
}

// ---- Traces that repeat a loop ----

// The first round has noted its access, so the others only need the bounds. Here they can be had without a register.
static THREAD_LOCAL Range loop_bounds[MAX_LOOP_BOUNDS];
static struct {
  const Action *tests[MAX_LOOP_BOUNDS];
  size_t count;
} copied;

static Action *actions_of(const Trace *trace, unsigned index) {
  return trace->code == CODE_STABLE ? actions_at(trace->positions[index].instruction.pc) : NULL;
}

bool bounds_prefer_second_round(const Trace *trace) {
  subscripts_begin_trace();
  bool redefines = false;
  copied.count = 0;
  for (unsigned i = trace->loop; i < trace->count; i++) {
    for (const Action *action = actions_of(trace, i); action; action = action->next) {
      if (!is_needed(trace, i, action)) continue;
      redefines |= action->kind == ACTION_FORGET_MERGED || action->kind == ACTION_FORGET_RESULT;
      if (action->kind == ACTION_TEST && action->cell && copied.count < MAX_LOOP_BOUNDS)
        copied.tests[copied.count++] = action;
    }
  }
  if (redefines) copied.count = 0;
  return copied.count;
}

static void emit_copy_of_bounds(Trace *trace, unsigned index) {
  Emitter *e = trace->hot;
  Spill spill = spill_begin(trace, &trace->positions[index], NEED_SCRATCH, 0);
  Scratch scratch = {.cells = spill.scratch};
  for (size_t i = 0; i < copied.count; i++) {
    for (int word = 0; word < 2 * WORD; word += WORD) {
      LOAD(e, WORD, scratch.cells, thread_local_at(&thread_cells));
      LOAD(e, WORD, scratch.cells, shifted(CELL(&scratch, copied.tests[i]->cell, start), word));
      STORE(e, WORD, shifted(thread_local_at(&loop_bounds[i]), word), scratch.cells);
    }
  }
  spill_restore(e, &spill);
}

static const Range *copy_for(const Action *test) {
  for (size_t i = 0; i < copied.count; i++)
    if (copied.tests[i] == test) return &loop_bounds[i];
  return NULL;
}

const BoundsCheck *bounds_copied_for(const Trace *trace, unsigned index, Rm *operand, const Range **bounds) {
  for (const Action *action = actions_of(trace, index); action; action = action->next) {
    if (!(*bounds = copy_for(action)) || action->check->kind != CHECK_OBJECT) continue;
    *operand = action->operand;
    return action->check;
  }
  return NULL;
}

// The slow path has the whole test.
static bool emit_test_of_copy(Trace *trace, unsigned index, const Action *test) {
  const Range *copy = trace->loop && index >= trace->loop ? copy_for(test) : NULL;
  if (!copy) return false;
  if (trace->positions[index].is_in_bounds && test->check->kind == CHECK_OBJECT) return true;
  Spill spill = spill_begin(trace, &trace->positions[index], NEED_SCRATCH | NEED_FLAGS, registers_in(test->operand));
  const uint8_t *failed = emit_jump_to_slow_path(trace, &spill);
  LEA(trace->hot, spill.scratch, test->operand);
  emit_comparison(trace->hot, spill.scratch, thread_local_at(copy), test->check->span, failed);
  spill_restore(trace->hot, &spill);
  return true;
}

void emit_bounds_actions(Trace *trace, unsigned index) {
  if (!index) subscripts_begin_trace();
  for (Action *action = actions_of(trace, index); action;) {
    bool is_wanted = is_needed(trace, index, action);
    if (is_wanted) emit_dead_stack(trace, index);
    action = is_wanted && !emit_test_of_copy(trace, index, action) ? emit_run(trace, index, action) : action->next;
  }
  if (index + 1 == trace->loop && copied.count) emit_copy_of_bounds(trace, index);
}
