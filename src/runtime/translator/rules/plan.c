// plan.c: puts an instruction's operands into the normal form that the rules work on.
#include "runtime/translator/cache/chunks.h"
#include "runtime/translator/rules/sketch.h"

enum { SSE_BYTES = 16, EVEX_MASK_BITS = 0x87, EVEX_LAST_BYTE = 3 };

static bool is_legacy(const Decoded *decoded) { return decoded->facts.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY; }

static Operand register_operand(const Plan *plan, const Decoded *decoded, ZydisRegister name) {
  Operand operand = {IN_SLOT, (uint8_t)slot_of(name), .size = register_bytes(name)};
  if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH) operand.offset = 1;
  if (operand.slot == SLOT_X87) {
    operand.offset = 8 * ZydisRegisterGetId(name);
    operand.size = 8;
  }
  if (is_mask(operand))
    operand.size = decoded->facts.meta.category == ZYDIS_CATEGORY_KMASK && plan->rule.lane ? plan->rule.lane : 8;
  operand.extent = is_mask(operand) || operand.size == 4 ? 8 : operand.size;
  if (is_vector(operand)) operand.extent = is_legacy(decoded) ? SSE_BYTES : SLOT_BYTES;
  return operand;
}

// False for what has no shadow, and for the stack pointer as push and its kin use it.
static bool normal_operand(Plan *plan, uintptr_t pc, const Decoded *decoded, const ZydisDecodedOperand *given,
                           Operand *operand) {
  if (given->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    plan->immediate = given->imm.value.u;
    *operand = (Operand){CONSTANT, .size = (uint8_t)min_size(decoded->facts.operand_width / 8, 8)};
    return true;
  }
  bool hidden = given->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
  if (given->type == ZYDIS_OPERAND_TYPE_REGISTER) {
    if (slot_of(given->reg.value) < 0 || given->encoding == ZYDIS_OPERAND_ENCODING_MASK) return false;
    *operand = register_operand(plan, decoded, given->reg.value);
    return !(hidden && operand->slot == RSP);
  }
  if (given->type != ZYDIS_OPERAND_TYPE_MEMORY) return false;
  uint8_t size = (uint8_t)min_size(given->size / 8, SLOT_BYTES);
  *operand = (Operand){IN_MEMORY, .size = size, .extent = size};
  if (hidden && given->mem.segment == ZYDIS_REGISTER_SS) {
    operand->place = ON_STACK;
    plan->stack = at((Reg)slot_of(given->mem.base), given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? -size : 0);
    plan->address_slots |= SLOT(plan->stack.base) & GENERAL_SLOTS;
    return true;
  }
  plan->address = rm_of(pc, decoded, given);
  plan->memory_size = given->size / 8;
  if (given->mem.type == ZYDIS_MEMOP_TYPE_VSIB && plan->rule.lane) {
    plan->index_slot = (uint8_t)slot_of(given->mem.index);
    plan->mask.lanes = register_bytes(given->mem.index) / plan->rule.lane;
  }
  if (given->mem.type == ZYDIS_MEMOP_TYPE_AGEN || !size) return false;
  plan->address_slots |= (SLOT(plan->address.base) | SLOT(plan->address.index)) & GENERAL_SLOTS;
  return true;
}

// Some legacy instructions are said only to write a register of which they keep a part.
static bool keeps_part(const Plan *plan, const Decoded *decoded, Operand result) {
  if (!is_vector(result) || !is_legacy(decoded)) return false;
  if (plan->rule.class == RULE_SCALAR)
    return plan->rule.variant != MOVES || decoded->operands[1].type != ZYDIS_OPERAND_TYPE_MEMORY;
  return (plan->rule.class == RULE_REPLAY || plan->rule.class == RULE_GENERAL) &&
         decoded->operands[0].size < 8 * SSE_BYTES;
}

static void add_source(Plan *plan, const Decoded *decoded, Operand source) {
  bool broadcast = decoded->facts.avx.broadcast.mode && !decoded->facts.avx.broadcast.is_static;
  source.extent =
      source.place == IN_MEMORY && broadcast ? (uint8_t)(decoded->facts.avx.vector_length / 8) : source.size;
  // Here the row's lane says how much of a register counts.
  bool limited = plan->rule.class == RULE_GENERAL || (plan->rule.class == RULE_COPY && !plan->rule.variant);
  if (limited && plan->rule.lane && source.size > plan->rule.lane) source.extent = source.size = plan->rule.lane;
  plan->sources[plan->source_count++] = source;
}

static void gather_operands(Plan *plan, uintptr_t pc, const Decoded *decoded, uint8_t *source_operands) {
  for (uint8_t i = 0; i < decoded->facts.operand_count; i++) {
    const ZydisDecodedOperand *given = &decoded->operands[i];
    Operand operand;
    if (!normal_operand(plan, pc, decoded, given, &operand)) continue;
    if (i == 1 && plan->rule.class == RULE_COPY && plan->rule.variant == BY_SIGNS) {
      plan->mask.from = operand;
      continue;
    }
    bool writes = given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool reads = given->actions & ZYDIS_OPERAND_ACTION_MASK_READ || (!i && keeps_part(plan, decoded, operand)) ||
                 (given->actions == ZYDIS_OPERAND_ACTION_CONDWRITE && operand.place == IN_SLOT);
    if (writes && plan->result_count < MAX_RESULTS) plan->results[plan->result_count++] = operand;
    if (reads && plan->source_count < MAX_SOURCES) {
      source_operands[plan->source_count] = i;
      add_source(plan, decoded, operand);
    }
  }
}

static bool suppresses_faults(const ZydisDecodedInstruction *facts) {
  switch (facts->meta.exception_class) {
  case ZYDIS_EXCEPTION_CLASS_E1NF:
  case ZYDIS_EXCEPTION_CLASS_E2NF:
  case ZYDIS_EXCEPTION_CLASS_E3NF:
  case ZYDIS_EXCEPTION_CLASS_E4NF:
  case ZYDIS_EXCEPTION_CLASS_E5NF:
  case ZYDIS_EXCEPTION_CLASS_E6NF:
  case ZYDIS_EXCEPTION_CLASS_E9NF:
  case ZYDIS_EXCEPTION_CLASS_E10NF:
  case ZYDIS_EXCEPTION_CLASS_E11NF: return false;
  default: return true;
  }
}

// A mask bit stands for one element of the result, or one comparison.
static void plan_mask_lanes(Plan *plan, const Decoded *masked) {
  const Rule rule = plan->rule;
  Operand result = plan->results[0];
  unsigned lane = masked->operands[0].element_size / 8, bytes = masked->operands[0].size / 8;
  if (rule.class == RULE_GATHER) {
    lane = rule.out_lane;
    bytes = min_size((size_t)plan->mask.lanes * lane,
                     (result.place == IN_SLOT ? result : plan->sources[plan->source_count - 1]).size);
  } else if (rule.class == RULE_SCALAR) {
    bytes = lane = rule.out_lane;
  } else if (plan->mask.from.place) {
    lane = rule.lane;
    bytes = plan->mask.from.size;
  } else if (is_mask(result) || rule.lane > rule.out_lane) {
    lane = max_size(rule.out_lane, 1);
    bytes = masked->facts.avx.vector_length / 8 / max_size(rule.lane, 1) * lane;
  }
  plan->mask.lane = (uint8_t)max_size(lane, 1);
  plan->mask.lanes = (uint8_t)max_size(bytes / plan->mask.lane, 1);
}

static void plan_mask(Plan *plan, const Decoded *masked) {
  const ZydisDecodedInstruction *facts = &masked->facts;
  plan_mask_lanes(plan, masked);
  if (plan->rule.class == RULE_GATHER && facts->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX)
    plan->mask.from = plan->results[1];
  plan->mask.zeroing = plan->mask.from.place || facts->avx.mask.mode == ZYDIS_MASK_MODE_ZEROING;
  if (!plan->mask.from.place)
    plan->mask.from = (Operand){IN_SLOT, (uint8_t)slot_of(facts->avx.mask.reg), .size = 8, .extent = 8};
  bool lane_for_lane = plan->rule.class != RULE_GENERAL && (!plan->rule.lane || plan->rule.out_lane == plan->mask.lane);
  if (plan->results[0].place == IN_MEMORY || (suppresses_faults(facts) && !facts->avx.broadcast.mode && lane_for_lane))
    plan->mask.memory_lane = (uint8_t)(plan->memory_size / plan->mask.lanes);
}

// With its mask on, an instruction seems to read the destination that it merges into. Without, the sources are plain.
static void decode_unmasked(uintptr_t pc, const Decoded *masked, Decoded *unmasked) {
  uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
  memcpy(bytes, (const void *)pc, masked->facts.length);
  bytes[masked->facts.raw.evex.offset + EVEX_LAST_BYTE] &= ~EVEX_MASK_BITS;
  if (!decode_fully((uintptr_t)bytes, (uintptr_t)bytes + masked->facts.length, unmasked)) *unmasked = *masked;
}

static void plan_flags(Plan *plan, const ZydisDecodedInstruction *facts) {
  const ZydisAccessedFlags *flags = facts->cpu_flags;
  if (!flags) return;
  plan->flags_read = flags->tested & ALL_FLAGS;
  plan->flags_written = flags->modified & ALL_FLAGS;
  plan->flags_fixed = (flags->set_0 | flags->set_1 | flags->undefined) & ALL_FLAGS;
  // Shifts by %cl are said to leave OF meaningless, though a count of one defines it.
  if (plan->rule.class == RULE_SHIFT) plan->flags_written |= plan->flags_fixed & (OF | CF);
}

// What the operands of these say is true, but not in the shape that a copy needs.
static void plan_frame(Plan *plan, bool enters) {
  const Operand bp = {IN_SLOT, RBP, 0, 8, 8}, stack = {ON_STACK, .size = 8, .extent = 8};
  plan->source_count = plan->result_count = 1;
  plan->sources[0] = enters ? bp : stack;
  plan->results[0] = enters ? stack : bp;
  if (enters) plan->results[plan->result_count++] = bp;
  plan->stack = enters ? at(RSP, -8) : at(RBP, 0);
}

static void plan_operands(Plan *plan, uintptr_t pc, const Decoded *given) {
  const ZydisDecodedInstruction *facts = &given->facts;
  bool masked = facts->avx.mask.mode > ZYDIS_MASK_MODE_DISABLED;
  bool mask_is_data =
      plan->rule.class == RULE_GATHER || (plan->rule.class == RULE_REPLAY && (plan->rule.variant & BY_MASK));
  Decoded plain = *given;
  if (masked && !mask_is_data) decode_unmasked(pc, given, &plain);
  uint8_t source_operands[MAX_SOURCES];
  gather_operands(plan, pc, &plain, source_operands);
  if (masked || plan->mask.from.place || plan->rule.class == RULE_GATHER) plan_mask(plan, given);
  if (facts->mnemonic == ZYDIS_MNEMONIC_ENTER || facts->mnemonic == ZYDIS_MNEMONIC_LEAVE)
    plan_frame(plan, facts->mnemonic == ZYDIS_MNEMONIC_ENTER);
  if (facts->meta.category == ZYDIS_CATEGORY_AVX512_VP2INTERSECT) { // it writes a pair of masks, and names either
    plan->results[plan->result_count] = plan->results[0];
    plan->results[plan->result_count++].slot = SLOT_MASK + ((plan->results[0].slot - SLOT_MASK) ^ 1);
  }
  // With a source of zero these keep even the upper half of a 32-bit destination.
  if ((facts->mnemonic == ZYDIS_MNEMONIC_BSF || facts->mnemonic == ZYDIS_MNEMONIC_BSR) && plan->results[0].size == 4)
    plan->results[0].size = 8;
  // Hand-written vector code reads past the end of its data, whole registers or aligned words at a time.
  plan->speculative = plan->result_count && plan->results[0].place == IN_SLOT &&
                      (plan->memory_size >= SSE_BYTES || (plan->memory_size == 8 && plan->rule.class == RULE_COPY));
  if (ignores_sources(given)) {
    plan->source_count = 0;
    plan->rule = (Rule){.class = RULE_GENERAL};
  }
  if (plan->rule.class == RULE_BITWISE && !plan->rule.variant) plan->rule.variant = (uint8_t)plan->immediate;
  if (plan->rule.class == RULE_REPLAY) replay_prepare(plan, &plain, source_operands);
}

static const Sketch *sketch_of_branch(const Instruction *branch) {
  Sketch *sketch = cache_allocate(sizeof *sketch);
  *sketch = (Sketch){.pc = branch->pc, .next_pc = pc_after(branch), .target = branch->target, .root = sketch};
  return sketch;
}

const Plan *rule_plan(uintptr_t pc, size_t length, size_t red_zone) {
  Plan *plan = cache_allocate(sizeof *plan);
  plan->address = at(NO_REG, 0);
  plan->red_zone = (uint8_t)red_zone;
  Decoded given;
  if (!decode_fully(pc, pc + length, &given)) return plan; // it will fault
  Instruction instruction;
  instruction_describe(pc, &given, &instruction);
  const ZydisDecodedInstruction *facts = &given.facts;
  Rule rule = rule_for(facts);
  bool is_hint = instruction.access == ACCESS_NONE && !instruction.writes && rule.class == RULE_GENERAL;
  if (is_hint || instruction.flow == FLOW_SYSCALL) return plan;
  plan->rule = rule;
  plan->condition = instruction.condition;
  plan->narrow_address = facts->address_width != 64;
  plan->repeats = facts->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
  plan->repeats_while_equal = facts->attributes & ZYDIS_ATTRIB_HAS_REPE;
  plan->counts = instruction.flow == FLOW_COUNTED_BRANCH;
  if (instruction.flow == FLOW_BRANCH) plan->sketch = sketch_of_branch(&instruction);
  plan_flags(plan, facts);
  plan_operands(plan, pc, &given);
  return plan;
}
