// x87.c: the rule for the x87. A register is defined or undefined as a whole, and goes by its physical number.
#include "runtime/arch/x86_64/rules/step.h"

enum { CONDITION_CODES = 0x4700 };

static uint64_t *stack_shadow(unsigned top, unsigned depth) { return &cpu.shadow[SLOT_X87].words[(top + depth) % 8]; }
static bool on_x87_stack(Operand operand) { return operand.place == IN_SLOT && operand.slot == SLOT_X87; }

static bool load_sources(Step *step, unsigned top) {
  const Operation *op = step->op;
  bool undefined = flags_undefined() & op->flags_read;
  if (undefined) step->origin = cpu.origins[SLOT_FLAGS];
  for (const Operand *source = op->sources; source < op->sources + op->source_count; source++) {
    Operand physical = *source;
    if (on_x87_stack(physical)) physical.offset = (physical.offset + 8 * top) % SLOT_BYTES;
    undefined |= operand_load(step, physical, &step->in[0]);
  }
  return undefined;
}

static void store_results(Step *step, unsigned top, uint64_t spoilt) {
  const Operation *op = step->op;
  unsigned variant = op->rule.variant;
  for (unsigned word = 0; word < SLOT_BYTES / 8; word++) step->out[0].words[word] = spoilt;
  for (const Operand *result = op->results; result < op->results + op->result_count; result++) {
    if (!on_x87_stack(*result)) operand_store(step, *result, &step->out[0]);
    else if (!(variant & PUSHES)) *stack_shadow(top, result->offset / 8U) = spoilt;
  }
  if (variant & KEEPS_TOP) *stack_shadow(top, 0) = spoilt;
  if (variant & PUSHES) *stack_shadow(top, 7) = spoilt;
  if (variant & POPS) *stack_shadow(top, 0) = 0;
  if (variant & POPS_TWICE) *stack_shadow(top, 1) = 0;
}

void rule_x87(Step *step) {
  const Operation *op = step->op;
  uint16_t status;
  __asm__ volatile("fnstsw %0" : "=a"(status));
  unsigned top = status >> 11 & 7;
  if (op->rule.variant & EMPTIES) {
    slots_define(X87_SLOTS);
  } else if (op->rule.variant & READS_STATUS) {
    step->origin = cpu.origins[SLOT_X87_STATUS];
    step->out[0].words[0] = cpu.shadow[SLOT_X87_STATUS].words[0];
    operand_store(step, op->results[0], &step->out[0]);
  } else if (op->rule.variant & SWAPS) {
    uint64_t *other = stack_shadow(top, (op->sources[0].offset | op->sources[1].offset) / 8U), held = *other;
    *other = *stack_shadow(top, 0);
    *stack_shadow(top, 0) = held;
  } else {
    bool undefined = load_sources(step, top);
    store_results(step, top, undefined ? ~0ULL : 0);
    slot_changed(SLOT_X87, step->origin);
    cpu.shadow[SLOT_X87_STATUS].words[0] = undefined ? CONDITION_CODES : 0;
    slot_changed(SLOT_X87_STATUS, step->origin);
    step->flags = undefined ? ALL_FLAGS : 0;
    flags_store(step);
  }
}
