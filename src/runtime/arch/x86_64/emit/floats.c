#include "runtime/arch/x86_64/emit/floats.h"
#include "runtime/arch/x86_64/decode/lookahead.h"
#include "runtime/arch/x86_64/emit/stack.h"
#include "runtime/arch/x86_64/emit/tests.h"
#include "runtime/arch/x86_64/floats/floats.h"
#include "runtime/modules/modules.h"

static const Condition IF_OVERFLOW = 0, IF_UNORDERED = 10;

static FloatKind kind_at(const Trace *trace, unsigned index) {
  return float_rows[trace->positions[index].instruction.floats].kind;
}

static bool can_be_invalid(FloatKind kind) { return kind == FLOAT_MAKES || kind == FLOAT_TO_INTEGER; }

// A rule must not be applied twice, so a slow path cannot be left at a trap and entered again.
void floats_choose(Trace *trace) {
  bool computes = false, loads_control = false;
  for (unsigned i = 0; i < trace->count && rs_settings()->float_errors; i++) {
    computes |= can_be_invalid(kind_at(trace, i));
    loads_control |= kind_at(trace, i) == FLOAT_NEEDS_CONTROL;
  }
  trace->tests_results =
      computes && (trace->path != PATH_FAST || loads_control || float_facts_at(trace->block->pc).tests_results);
  trace->relies_on_trap = computes && !trace->tests_results;
}

static Exit *emit_float_exit(Emitter *e, FloatExit why, const Instruction *instruction, const Operation *op) {
  return emit_exit(
      e, (Exit){.kind = EXIT_FLOAT, .entry = why, .pc = instruction->pc, .length = instruction->length, .op = op});
}

// Cold code that undoes a spill and leaves the cache. The thread may come back to the end of the spill.
typedef struct {
  Spill spill;
  const uint8_t *cold;
  Exit *exit;
} Detour;

static Detour detour_begin(Trace *trace, unsigned position, unsigned index, FloatExit why, const Operation *op) {
  Detour detour = {spill_begin(trace, &trace->positions[position], NEED_FLAGS, 0), .cold = trace->cold->at};
  spill_restore(trace->cold, &detour.spill);
  detour.exit = emit_float_exit(trace->cold, why, &trace->positions[index].instruction, op);
  return detour;
}

static void detour_end(Trace *trace, const Detour *detour) {
  spill_restore(trace->hot, &detour->spill);
  detour->exit->stub = trace->hot->at;
}

const uint8_t *emit_arming(Trace *trace, const Spill *spill, const uint8_t *otherwise) {
  const uint8_t *start = trace->cold->at;
  TEST(trace->cold, 4, CPU(dirty), (int32_t)SLOT(SLOT_UNARMED));
  BRANCH(trace->cold, IF_ZERO, otherwise);
  spill_restore(trace->cold, spill);
  emit_float_exit(trace->cold, FLOAT_ARM, &spill->position->instruction, NULL);
  return start;
}

static void emit_exit_if_set(Trace *trace, unsigned index, FloatExit why, const void *variable, unsigned size) {
  Detour detour = detour_begin(trace, index, index, why, NULL);
  ALU_CONSTANT(trace->hot, ALU_CMP, size, thread_local_at(variable), 0);
  BRANCH(trace->hot, IF_NOT_ZERO, detour.cold);
  detour_end(trace, &detour);
}

static const Operation *operation_of(const Instruction *instruction) {
  return operation_at(instruction->pc, instruction->length);
}

void emit_format_test(Trace *trace, unsigned index) {
  const Instruction *instruction = &trace->positions[index].instruction;
  if (!rs_nans_exist) return;
  bool compares = float_rows[instruction->floats].kind == FLOAT_COMPARES && formats_what_it_tests(instruction->pc);
  const Operation *op = compares ? operation_of(instruction) : NULL;
  if (op ? op->sources[0].slot != op->sources[1].slot || op->sources[0].offset != op->sources[1].offset ||
               op->sources[1].place != IN_SLOT
         : !formatter_at(instruction->pc))
    return;
  Exit *exit = emit_float_exit(trace->hot, FLOAT_FORMATS, instruction, op);
  exit->stub = trace->hot->at;
}

// ---- Results ----

static const Operation *tested; // the instruction between emit_floats_before and emit_floats_after, if its result is

static void emit_keep(Trace *trace, Operand result, int64_t offset) {
  if (!is_vector(result)) STORE(trace->hot, 8, at(RSP, offset), result.slot);
  else VECTOR_STORE(trace->hot, result.size, at(RSP, offset), result.slot - SLOT_VECTOR);
}

static bool overwrites_source(const Operation *op) {
  for (unsigned i = 0; i < op->source_count; i++)
    if (op->sources[i].place == IN_SLOT && op->sources[i].slot == op->results[0].slot) return true;
  return !is_vector(op->results[0]); // it may be part of the address
}

// Integer comparisons, since one of floats could raise the denormal flag.
static void emit_result_test(Trace *trace, unsigned index, const Operation *op) {
  Detour detour = detour_begin(trace, index + 1, index, FLOAT_RESULT, op);
  Operand result = op->results[0];
  unsigned bytes = output_bytes(op);
  if (!is_vector(result)) {
    ALU_CONSTANT(trace->hot, ALU_CMP, bytes, reg(result.slot), 1);
    BRANCH(trace->hot, IF_OVERFLOW, detour.cold);
  } else {
    spill_add_recovery(trace, &detour.spill, SHADOW_NONE); // the stack may overflow
    emit_keep(trace, result, NEW_RESULT_AT);
    for (unsigned lane = 0; lane < output_lanes(op); lane++) {
      ALU_CONSTANT(trace->hot, ALU_CMP, NAN_TAG_BYTES,
                   at(RSP, NEW_RESULT_AT + NAN_TAG_BYTES * (int)tag_index(lane, bytes)),
                   (int32_t)(invalid_result(op) >> 8 * (bytes - NAN_TAG_BYTES)));
      BRANCH(trace->hot, IF_ZERO, detour.cold);
    }
  }
  detour_end(trace, &detour);
}

// The x87 traps only at its next instruction, and never while the flag is set, so each of its results is tested.
static void emit_x87_test(Trace *trace, unsigned index, const Operation *op) {
  Detour detour = detour_begin(trace, index + 1, index, FLOAT_X87_RESULT, op);
  spill_add_recovery(trace, &detour.spill, SHADOW_NONE); // a trap of the program's own comes here
  emit_bytes(trace->hot, (uint8_t[]){0xdb, (uint8_t)(0xe8 + x87_result_depth(op))}, 2); // fucomi
  BRANCH(trace->hot, IF_UNORDERED, detour.cold);
  detour_end(trace, &detour);
}

// The program must read the trap as masked, as it left it.
static void emit_hide_trap(Trace *trace, unsigned index) {
  Rm stored = trace->positions[index].instruction.operand;
  Spill spill = spill_begin(trace, &trace->positions[index + 1], NEED_FLAGS | NEED_SCRATCH, registers_in(stored));
  ALU_CONSTANT(trace->hot, ALU_CMP, sizeof trap_owner, thread_local_at(&trap_owner), TRAP_BORROWED);
  uint8_t *not_borrowed = SKIP(trace->hot, IF_NOT_ZERO);
  emit_address(trace->hot, stored, spill.scratch);
  ALU_CONSTANT(trace->hot, ALU_OR, 4, at(spill.scratch, 0), INVALID_MASKED);
  land(trace->hot, not_borrowed);
  spill_restore(trace->hot, &spill);
}

void emit_floats_entry(Trace *trace) {
  const Instruction *first = &trace->positions[0].instruction;
  if (trace->count && float_facts_at(first->pc).follows_libm)
    emit_exit_if_set(trace, 0, FLOAT_LIBM_RETURN, &math_call.made, sizeof math_call.made);
}

void emit_floats_before(Trace *trace, unsigned index) {
  const Instruction *instruction = &trace->positions[index].instruction;
  FloatKind kind = kind_at(trace, index);
  tested = NULL;
  if (!kind || !rs_settings()->float_errors) return;
  if (kind == FLOAT_NEEDS_CONTROL) emit_exit_if_set(trace, index, FLOAT_RELEASE, &trap_owner, sizeof trap_owner);
  if ((kind != FLOAT_X87_MAKES && (!trace->tests_results || !can_be_invalid(kind))) ||
      float_facts_at(instruction->pc).is_saturated)
    return;
  emit_dead_stack(trace, index);
  tested = operation_of(instruction);
  if (kind == FLOAT_X87_MAKES || !overwrites_source(tested)) return;
  spill_add_recovery(trace, &(Spill){.position = &trace->positions[index]}, SHADOW_NONE);
  emit_keep(trace, tested->results[0], OLD_RESULT_AT);
}

void emit_floats_after(Trace *trace, unsigned index) {
  if (tested) (kind_at(trace, index) == FLOAT_X87_MAKES ? emit_x87_test : emit_result_test)(trace, index, tested);
  else if (kind_at(trace, index) == FLOAT_READS_CONTROL && rs_settings()->float_errors) emit_hide_trap(trace, index);
}

// The ABI leaves %r11 to whatever lies between a caller and a function of another module.
void emit_math_entry(Chunk *chunk, uintptr_t pc, bool by_jump) {
  const Module *module = rs_settings()->float_errors ? module_at(pc) : NULL;
  if (!module || module->kind != LIBRARY_MATH || function_around(pc).start != pc || flags_live_at(pc, ALL_FLAGS))
    return;
  Emitter *e = &chunk->hot;
  LOAD(e, 8, R11, at(RSP, 0));
  ALU(e, ALU_SUB, 8, R11, nearby(chunk_constant(chunk, module->code.start)));
  ALU_CONSTANT(e, ALU_CMP, 8, reg(R11), (int32_t)module->code.size);
  uint8_t *from_within = SKIP(e, IF_BELOW);
  for (unsigned i = 0; i < COUNT_OF(math_call.arguments); i++) SSE_STORE(e, thread_local_at(math_call.arguments[i]), i);
  if (by_jump) LOAD(e, 4, R11, thread_local_at(&math_call.entry));
  else LOAD_CONSTANT(e, R11, 0);
  STORE(e, 4, thread_local_at(&math_call.previous), R11);
  STORE(e, 8, thread_local_at(&math_call.sp), RSP);
  STORE_CONSTANT(e, 8, thread_local_at(&math_call.entry), (int32_t)(pc - module->code.start)); // and `made` to 0
  land(e, from_within);
}
