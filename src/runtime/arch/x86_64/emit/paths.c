#include "runtime/arch/x86_64/emit/paths.h"
#include "runtime/arch/x86_64/emit/bounds.h"
#include "runtime/arch/x86_64/emit/floats.h"
#include "runtime/arch/x86_64/emit/flow.h"
#include "runtime/arch/x86_64/emit/race_tests.h"
#include "runtime/arch/x86_64/emit/range_tests.h"
#include "runtime/arch/x86_64/emit/stack.h"
#include "runtime/arch/x86_64/emit/subscripts.h"
#include "runtime/arch/x86_64/emit/tests.h"
#include "runtime/base/thread.h"

enum { LOOP_ALIGNMENT = 32 };

const uint8_t *emit_jump_to_slow_path(Trace *trace, const Spill *spill) {
  const uint8_t *start = trace->cold->at;
  spill_restore(trace->cold, spill);
  emit_branch_to(trace->chunk, trace->cold, ALWAYS, spill->position->instruction.pc, PATH_SLOW);
  return start;
}

static const uint8_t *emit_jump_to_dispatcher(Trace *trace, const Spill *spill, ExitKind kind) {
  const uint8_t *start = trace->cold->at;
  spill_restore(trace->cold, spill);
  emit_exit(trace->cold, (Exit){.kind = kind, .pc = spill->position->instruction.pc});
  return start;
}

void emit_guard(Trace *trace, const Position *position, SlotSet slots) {
  Spill spill = spill_begin(trace, position, NEED_FLAGS, 0);
  bool fast = trace->path == PATH_FAST;
  bool has_twin = !trace->racing && trace->path <= PATH_SLOW && has_racing_copy(position->instruction.pc);
  const uint8_t *failed =
      fast ? emit_jump_to_slow_path(trace, &spill) : emit_jump_to_dispatcher(trace, &spill, EXIT_SIGNAL_PENDING);
  if (slots & SLOT(SLOT_UNARMED)) failed = emit_arming(trace, &spill, failed);
  // Before there are threads, the way through the slow path will do.
  if (has_twin && (!fast || program_has_threads)) failed = emit_way_to_racing_copy(trace, &spill, failed);
  emit_slots_test(trace->hot, (fast ? slots : 0) | SLOT(SLOT_SIGNAL_PENDING) | (has_twin ? SLOT(SLOT_RACING) : 0),
                  failed);
  spill_restore(trace->hot, &spill);
}

static void emit_fast_tests(Trace *trace, const Batches *batches, unsigned index) {
  const Position *position = &trace->positions[index];
  if (index && index == trace->loop) {
    emit_padding(trace->hot, (unsigned)(-(uintptr_t)trace->hot->at % LOOP_ALIGNMENT));
    trace->loop_start = trace->hot->at;
    if (!trace->hot_loop || !emit_round_count(trace)) emit_guard(trace, position, 0);
  }
  if (trace->racing) emit_race_tests(trace, index);
  for (const Batch *batch = batches->list; batch < batches->list + batches->count; batch++) {
    if (batch->position != index) continue;
    emit_dead_stack(trace, index);
    Spill spill = spill_for_batch(trace, batch);
    emit_batch_test(trace, batch, &spill, emit_jump_to_slow_path(trace, &spill));
    spill_restore(trace->hot, &spill);
  }
  emit_bounded_stream_test(trace, index);
  emit_bounds_actions(trace, index);
  emit_stack_before(trace, index);
  if (position->instruction.access == ACCESS_INDEXED) {
    Spill spill = spill_begin(trace, position, NEED_FLAGS | NEED_SCRATCH, registers_in(position->instruction.operand));
    emit_indexed_test(trace, &spill, emit_jump_to_slow_path(trace, &spill));
    spill_restore(trace->hot, &spill);
  }
  if (batches->defines[index]) emit_define(trace, index, position->instruction.operand, position->instruction.size);
}

// Where it goes on is not known yet.
static Exit *emit_step(Emitter *e, const Position *position) {
  emit_patchable(e, 0, REDIRECT_BYTES);
  uint8_t *exit_code = e->at;
  return emit_exit(e, (Exit){.kind = EXIT_STEP,
                             .pc = position->instruction.pc,
                             .stub = exit_code,
                             .length = position->instruction.length,
                             .flags_live_before = position->flags_live,
                             .flags_live_after = position[1].flags_live});
}

static void go_on_at(Exit *step, uint8_t *code) {
  step->stub_to_exit = (int32_t)(step->stub - code);
  step->stub = code;
}

// An instruction whose operands are all plain needs no rule.
static void emit_slow_tests(Trace *trace, unsigned index) {
  const Position *position = &trace->positions[index];
  const Instruction *instruction = &position->instruction;
  if (trace->racing) emit_race_tests(trace, index);
  emit_bounds_actions(trace, index);
  emit_stack_before(trace, index);
  if (instruction->access >= ACCESS_INDEXED || trace->path == PATH_STEP) {
    Exit *step = emit_step(trace->hot, position);
    go_on_at(step, trace->hot->at);
    return;
  }
  SlotSet tested = (instruction->reads | instruction->writes) & ~SLOT(SLOT_SIGNAL_PENDING);
  Batch batch = {.position = index, .count = needs_test(instruction), .stores = instruction->access == ACCESS_STORE};
  batch.alone = instruction->access == ACCESS_LOAD && instruction->only_loads;
  batch.ranges[0] = (TestRange){instruction->operand, instruction->size};
  if (!tested && !batch.count) return;

  Spill spill = spill_for_batch(trace, &batch);
  const uint8_t *not_plain = trace->cold->at;
  spill_restore(trace->cold, &spill);
  Exit *step = emit_step(trace->cold, position);
  emit_slots_test(trace->hot, tested, not_plain);
  if (batch.count) emit_batch_test(trace, &batch, &spill, not_plain);
  spill_restore(trace->hot, &spill);
  go_on_at(step, trace->hot->at);
}

// A jump through the GOT reads no register, and the trace that it reaches has a guard of its own.
static bool needs_guard(const Trace *trace) {
  if (trace->path == PATH_SINGLE) return false;
  const Instruction *first = &trace->positions[0].instruction;
  return !trace->count || first->flow != FLOW_JUMP_INDIRECT || first->operand.base != RIP || trace->path != PATH_FAST;
}

static void prepare_fast_path(Trace *trace, Batches *batches) {
  Position *end = &trace->positions[trace->count];
  Instruction after = end->instruction;
  if (trace_repeat_loop(trace)) {
    trace_analyse(trace);
    bool saves_bounds_tests = bounds_prefer_second_round(trace);
    trace->hot_loop = hot_loop_for(trace);
    if (batches_choose(trace, batches) || saves_bounds_tests || trace->hot_loop) return;
    trace->count = trace->loop;
    trace->loop = 0;
    end->instruction = after;
  }
  trace_analyse(trace);
  batches_choose(trace, batches);
}

// Emits the instructions from `first` up to `last`, and the way on if the trace ends there. Returns as emit_path does.
static bool emit_part(Trace *trace, const Batches *batches, unsigned first, unsigned last) {
  for (unsigned i = first; i < last; i++) {
    emit_format_test(trace, i);
    if (trace->path == PATH_FAST) emit_fast_tests(trace, batches, i);
    else emit_slow_tests(trace, i);
    emit_stack_last(trace, i);
    emit_floats_before(trace, i);
    if (emit_instruction(trace, i)) return true;
    emit_floats_after(trace, i);
    emit_stack_after(trace, i);
  }
  if (last < trace->count) return false;
  const Position *end = &trace->positions[trace->count];
  emit_dead_stack(trace, trace->count);
  if (trace->path == PATH_SINGLE && falls_through(&end[-1].instruction)) // as a guard would, with nothing to translate
    emit_exit(trace->hot, (Exit){.kind = EXIT_SIGNAL_PENDING, .pc = end->instruction.pc});
  else if (trace->ends_irregular || falls_through(&end[-1].instruction))
    emit_branch_to(trace->chunk, trace->hot, ALWAYS, end->instruction.pc,
                   trace->ends_irregular ? PATH_SLOW : PATH_FAST);
  return false;
}

// A loop with range tests has its second round twice: without the tests that they stand for, and as it is when they
// fail.
static void emit_hot_loop(Trace *trace, Batches *batches) {
  emit_part(trace, batches, 0, trace->loop);
  uint8_t *to_ordinary = emit_range_tests(trace);
  if (to_ordinary) {
    batches_choose(trace, batches);
    emit_part(trace, batches, trace->loop, trace->count);
    range_tests_end(trace);
    subscripts_begin_trace();
    batches_choose(trace, batches);
    patch_branch(to_ordinary, trace->hot->at);
  }
  emit_part(trace, batches, trace->loop, trace->count);
}

bool emit_path(Trace *trace) {
  static Batches batches;
  trace->hot_loop = NULL;
  if (trace->path == PATH_FAST) prepare_fast_path(trace, &batches);
  else trace_analyse(trace);
  if (trace->racing) race_tests_plan(trace);
  trace->dead_stack = 0;
  floats_choose(trace);
  if (needs_guard(trace))
    emit_guard(trace, trace->positions, trace->slots | (trace->relies_on_trap ? SLOT(SLOT_UNARMED) : 0));
  emit_floats_entry(trace);
  if (!trace->hot_loop) return emit_part(trace, &batches, 0, trace->count);
  emit_hot_loop(trace, &batches);
  return false;
}
