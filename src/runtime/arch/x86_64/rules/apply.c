// apply.c: the frame that every rule runs in: address, sources, the rule itself, mask, results, flags.
#include "runtime/arch/x86_64/decode/lookahead.h"
#include "runtime/arch/x86_64/rules/step.h"

static void (*const functions[RULE_COUNT])(Step *) = {
#define X(class, function) function,
    ALL_RULE_CLASSES(X)
#undef X
};

// The register that numbers the bit may reach far outside the operand.
static uintptr_t bit_string_offset(const Step *step) {
  const Operation *op = step->op;
  unsigned size = op->sources[0].size;
  if (op->sources[1].place == CONSTANT) return 0;
  use_register(step, op->sources[1].slot, size, USE_ADDRESS);
  return round_down((uintptr_t)(sign_extended(source_word(step, 1), size) >> 3), size);
}

static void apply_mask(Step *step) {
  const Operation *op = step->op;
  Operand result = op->results[0];
  Bits *out = &step->out[0], old = {0};
  if (is_mask(result)) {
    out->words[0] = (out->words[0] & step->mask) | step->undefined_mask;
    return;
  }
  bool applied = op->rule.class == RULE_REPLAY && op->rule.variant & BY_MASK;
  bool merges_undefined = !op->mask.zeroing && result.place == IN_SLOT && !applied && operand_load(step, result, &old);
  if (op->rule.class == RULE_GENERAL) { // nothing is known of its lanes
    if (merges_undefined || step->undefined_mask) lane_spoil(out, 0, result.size);
    return;
  }
  for (unsigned i = 0, lane = op->mask.lane; i < op->mask.lanes; i++) {
    if (step->undefined_mask >> i & 1) lane_spoil(out, i, lane);
    else if (!(step->mask >> i & 1) && !applied)
      memcpy(out->bytes + (size_t)i * lane, old.bytes + (size_t)i * lane, lane);
  }
}

static void apply_in_frame(Step *step) {
  const Operation *op = step->op;
  if (op->rule.class == RULE_BIT_TEST && op->sources[0].place == IN_MEMORY) step->address += bit_string_offset(step);
  // These three have inputs that are not among their sources.
  bool undefined = step->undefined_mask || op->rule.class == RULE_ADDRESS || op->rule.class == RULE_SHIFT ||
                   op->rule.class == RULE_BIT_SCAN;
  // The last source is the likeliest to matter: the first is often a register of which only a part is replaced.
  for (unsigned i = op->source_count; i--;) undefined |= operand_load(step, op->sources[i], &step->in[i]);
  if (op->flags_read && cpu.shadow[SLOT_FLAGS].bytes[0]) {
    undefined = true;
    if (!step->origin) step->origin = cpu.origins[SLOT_FLAGS];
  }
  for (unsigned i = 0; i < max_size(op->result_count, 1); i++)
    for (unsigned word = 0; word < COUNT_OF(step->out[i].words); word++) step->out[i].words[word] = 0;
  if (undefined) functions[op->rule.class](step);
  if (op->mask.from.place) apply_mask(step);
  for (unsigned i = op->result_count; i--;) operand_store(step, op->results[i], &step->out[i]);
  flags_store(step);
}

void rule_apply(const Operation *op, const Registers *registers) {
  Step step; // the shadows are large, and filled only as far as they are used
  step.op = op;
  step.registers = registers;
  step.site = site_of(registers);
  step.site.red_zone_is_dead = !op->red_zone;
  step.address = operand_address(op, registers, IN_MEMORY);
  step.mask = step.undefined_mask = step.origin = step.flags = step.decided = step.keeps_flags = 0;
  FOR_EACH_SLOT(name, op->address_slots & cpu.dirty)
  use_register(&step, name, op->narrow_address ? 4 : 8, USE_ADDRESS);
  if (op->mask.from.place) mask_load(&step);
  if (op->rule.class >= FIRST_WHOLE_RULE) functions[op->rule.class](&step);
  else apply_in_frame(&step);
}

const Operation *operation_at(uintptr_t pc, size_t length) {
  Instruction instruction;
  instruction_decode(pc, pc + length, &instruction);
  bool through_pointer =
      instruction.access != ACCESS_NONE && instruction.stack == STACK_UNCHANGED && !is_branch(&instruction);
  size_t red_zone = through_pointer ? red_zone_for(pc, instruction.operand) : ABI_RED_ZONE;
  return operation_decode(pc, length, red_zone);
}
