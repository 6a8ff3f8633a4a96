// operation.c: puts an instruction's operands into the normal form that the rules work on.
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/arch/x86_64/rules/lookahead_graph.h"

enum { SSE_BYTES = 16, EVEX_MASK_BITS = 0x87, EVEX_LAST_BYTE = 3 };

static bool is_legacy(const Decoded *decoded) { return decoded->facts.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY; }

static Operand register_operand(const Operation *op, const Decoded *decoded, ZydisRegister name) {
  Operand operand = {IN_SLOT, (uint8_t)slot_of(name), .size = register_bytes(name)};
  if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH) operand.offset = 1;
  if (operand.slot == SLOT_X87) {
    operand.offset = 8 * ZydisRegisterGetId(name);
    operand.size = 8;
  }
  if (is_mask(operand))
    operand.size = decoded->facts.meta.category == ZYDIS_CATEGORY_KMASK && op->rule.lane ? op->rule.lane : 8;
  operand.extent = is_mask(operand) || operand.size == 4 ? 8 : operand.size;
  if (is_vector(operand)) operand.extent = is_legacy(decoded) ? SSE_BYTES : SLOT_BYTES;
  return operand;
}

// False for what has no shadow, and for the stack pointer as push and its kin use it.
static bool normal_operand(Operation *op, uintptr_t pc, const Decoded *decoded, const ZydisDecodedOperand *given,
                           Operand *operand) {
  if (given->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    op->immediate = given->imm.value.u;
    *operand = (Operand){CONSTANT, .size = (uint8_t)min_size(decoded->facts.operand_width / 8, 8)};
    return true;
  }
  bool hidden = given->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
  if (given->type == ZYDIS_OPERAND_TYPE_REGISTER) {
    if (slot_of(given->reg.value) < 0 || given->encoding == ZYDIS_OPERAND_ENCODING_MASK) return false;
    *operand = register_operand(op, decoded, given->reg.value);
    return !(hidden && operand->slot == RSP);
  }
  if (given->type != ZYDIS_OPERAND_TYPE_MEMORY) return false;
  uint8_t size = (uint8_t)min_size(given->size / 8, SLOT_BYTES);
  *operand = (Operand){IN_MEMORY, .size = size, .extent = size};
  if (hidden && given->mem.segment == ZYDIS_REGISTER_SS) {
    operand->place = ON_STACK;
    op->stack = at((Reg)slot_of(given->mem.base), given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? -size : 0);
    op->address_slots |= SLOT(op->stack.base) & GENERAL_SLOTS;
    return true;
  }
  op->address = rm_of(pc, decoded, given);
  op->memory_size = given->size / 8;
  if (given->mem.type == ZYDIS_MEMOP_TYPE_VSIB && op->rule.lane) {
    op->index_slot = (uint8_t)slot_of(given->mem.index);
    op->mask.lanes = register_bytes(given->mem.index) / op->rule.lane;
  }
  if (given->mem.type == ZYDIS_MEMOP_TYPE_AGEN || !size) return false;
  op->address_slots |= (SLOT(op->address.base) | SLOT(op->address.index)) & GENERAL_SLOTS;
  return true;
}

// Some legacy instructions are said only to write a register of which they keep a part.
static bool keeps_part(const Operation *op, const Decoded *decoded, Operand result) {
  if (!is_vector(result) || !is_legacy(decoded)) return false;
  if (op->rule.class == RULE_SCALAR)
    return op->rule.variant != MOVES || decoded->operands[1].type != ZYDIS_OPERAND_TYPE_MEMORY;
  return (op->rule.class == RULE_REPLAY || op->rule.class == RULE_GENERAL) && decoded->operands[0].size < 8 * SSE_BYTES;
}

static void add_source(Operation *op, const Decoded *decoded, Operand source) {
  bool broadcast = decoded->facts.avx.broadcast.mode && !decoded->facts.avx.broadcast.is_static;
  source.extent =
      source.place == IN_MEMORY && broadcast ? (uint8_t)(decoded->facts.avx.vector_length / 8) : source.size;
  // Here the row's lane says how much of a register counts.
  bool limited = op->rule.class == RULE_GENERAL || (op->rule.class == RULE_COPY && !op->rule.variant);
  if (limited && op->rule.lane && source.size > op->rule.lane) source.extent = source.size = op->rule.lane;
  op->sources[op->source_count++] = source;
}

static void gather_operands(Operation *op, uintptr_t pc, const Decoded *decoded, uint8_t *source_operands) {
  for (uint8_t i = 0; i < decoded->facts.operand_count; i++) {
    const ZydisDecodedOperand *given = &decoded->operands[i];
    Operand operand;
    if (!normal_operand(op, pc, decoded, given, &operand)) continue;
    if (i == 1 && op->rule.class == RULE_COPY && op->rule.variant == BY_SIGNS) {
      op->mask.from = operand;
      continue;
    }
    bool writes = given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool reads = given->actions & ZYDIS_OPERAND_ACTION_MASK_READ || (!i && keeps_part(op, decoded, operand)) ||
                 (given->actions == ZYDIS_OPERAND_ACTION_CONDWRITE && operand.place == IN_SLOT);
    if (writes && op->result_count < MAX_RESULTS) op->results[op->result_count++] = operand;
    if (reads && op->source_count < MAX_SOURCES) {
      source_operands[op->source_count] = i;
      add_source(op, decoded, operand);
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
static void decode_mask_lanes(Operation *op, const Decoded *masked) {
  const Rule rule = op->rule;
  Operand result = op->results[0];
  unsigned lane = masked->operands[0].element_size / 8, bytes = masked->operands[0].size / 8;
  if (rule.class == RULE_GATHER) {
    lane = rule.out_lane;
    bytes = min_size((size_t)op->mask.lanes * lane,
                     (result.place == IN_SLOT ? result : op->sources[op->source_count - 1]).size);
  } else if (rule.class == RULE_SCALAR) {
    bytes = lane = rule.out_lane;
  } else if (op->mask.from.place) {
    lane = rule.lane;
    bytes = op->mask.from.size;
  } else if (is_mask(result) || rule.lane > rule.out_lane) {
    lane = max_size(rule.out_lane, 1);
    bytes = masked->facts.avx.vector_length / 8 / max_size(rule.lane, 1) * lane;
  }
  op->mask.lane = (uint8_t)max_size(lane, 1);
  op->mask.lanes = (uint8_t)max_size(bytes / op->mask.lane, 1);
}

static void decode_mask(Operation *op, const Decoded *masked) {
  const ZydisDecodedInstruction *facts = &masked->facts;
  decode_mask_lanes(op, masked);
  if (op->rule.class == RULE_GATHER && facts->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX)
    op->mask.from = op->results[1];
  op->mask.zeroing = op->mask.from.place || facts->avx.mask.mode == ZYDIS_MASK_MODE_ZEROING;
  if (!op->mask.from.place)
    op->mask.from = (Operand){IN_SLOT, (uint8_t)slot_of(facts->avx.mask.reg), .size = 8, .extent = 8};
  bool lane_for_lane = op->rule.class != RULE_GENERAL && (!op->rule.lane || op->rule.out_lane == op->mask.lane);
  if (op->results[0].place == IN_MEMORY || (suppresses_faults(facts) && !facts->avx.broadcast.mode && lane_for_lane))
    op->mask.memory_lane = (uint8_t)(op->memory_size / op->mask.lanes);
}

// With its mask on, an instruction seems to read the destination that it merges into. Without, the sources are plain.
static void decode_unmasked(uintptr_t pc, const Decoded *masked, Decoded *unmasked) {
  uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
  memcpy(bytes, (const void *)pc, masked->facts.length);
  bytes[masked->facts.raw.evex.offset + EVEX_LAST_BYTE] &= ~EVEX_MASK_BITS;
  if (!decode_fully((uintptr_t)bytes, (uintptr_t)bytes + masked->facts.length, unmasked)) *unmasked = *masked;
}

static void decode_flags(Operation *op, const ZydisDecodedInstruction *facts) {
  const ZydisAccessedFlags *flags = facts->cpu_flags;
  if (!flags) return;
  op->flags_read = flags->tested & ALL_FLAGS;
  op->flags_written = flags->modified & ALL_FLAGS;
  op->flags_fixed = (flags->set_0 | flags->set_1 | flags->undefined) & ALL_FLAGS;
  // Shifts by %cl are said to leave OF meaningless, though a count of one defines it.
  if (op->rule.class == RULE_SHIFT) op->flags_written |= op->flags_fixed & (OF | CF);
}

// What the operands of these say is true, but not in the shape that a copy needs.
static void decode_frame(Operation *op, bool enters) {
  const Operand bp = {IN_SLOT, RBP, 0, 8, 8}, stack = {ON_STACK, .size = 8, .extent = 8};
  op->source_count = op->result_count = 1;
  op->sources[0] = enters ? bp : stack;
  op->results[0] = enters ? stack : bp;
  if (enters) op->results[op->result_count++] = bp;
  op->stack = enters ? at(RSP, -8) : at(RBP, 0);
}

static void decode_operands(Operation *op, uintptr_t pc, const Decoded *given) {
  const ZydisDecodedInstruction *facts = &given->facts;
  bool masked = facts->avx.mask.mode > ZYDIS_MASK_MODE_DISABLED;
  bool mask_is_data = op->rule.class == RULE_GATHER || (op->rule.class == RULE_REPLAY && (op->rule.variant & BY_MASK));
  Decoded plain = *given;
  if (masked && !mask_is_data) decode_unmasked(pc, given, &plain);
  uint8_t source_operands[MAX_SOURCES];
  gather_operands(op, pc, &plain, source_operands);
  if (masked || op->mask.from.place || op->rule.class == RULE_GATHER) decode_mask(op, given);
  if (facts->mnemonic == ZYDIS_MNEMONIC_ENTER || facts->mnemonic == ZYDIS_MNEMONIC_LEAVE)
    decode_frame(op, facts->mnemonic == ZYDIS_MNEMONIC_ENTER);
  if (facts->meta.category == ZYDIS_CATEGORY_AVX512_VP2INTERSECT) { // it writes a pair of masks, and names either
    op->results[op->result_count] = op->results[0];
    op->results[op->result_count++].slot = SLOT_MASK + ((op->results[0].slot - SLOT_MASK) ^ 1);
  }
  // With a source of zero these keep even the upper half of a 32-bit destination.
  if ((facts->mnemonic == ZYDIS_MNEMONIC_BSF || facts->mnemonic == ZYDIS_MNEMONIC_BSR) && op->results[0].size == 4)
    op->results[0].size = 8;
  // Hand-written vector code reads past the end of its data, whole registers or aligned words at a time.
  op->speculative = op->result_count && op->results[0].place == IN_SLOT &&
                    (op->memory_size >= SSE_BYTES || (op->memory_size == 8 && op->rule.class == RULE_COPY));
  if (ignores_sources(given)) {
    op->source_count = 0;
    op->rule = (Rule){.class = RULE_GENERAL};
  }
  if (op->rule.class == RULE_BITWISE && !op->rule.variant) op->rule.variant = (uint8_t)op->immediate;
  if (op->rule.class == RULE_REPLAY) replay_prepare(op, &plain, source_operands);
}

static const LookaheadNode *graph_of_branch(const Instruction *branch) {
  LookaheadNode *node = cache_allocate(sizeof *node);
  *node = (LookaheadNode){.pc = branch->pc, .next_pc = pc_after(branch), .target = branch->target, .root = node};
  return node;
}

const Operation *operation_decode(uintptr_t pc, size_t length, size_t red_zone) {
  Operation *op = cache_allocate(sizeof *op);
  op->address = at(NO_REG, 0);
  op->red_zone = (uint8_t)red_zone;
  Decoded given;
  if (!decode_fully(pc, pc + length, &given)) return op; // it will fault
  Instruction instruction;
  instruction_describe(pc, &given, &instruction);
  const ZydisDecodedInstruction *facts = &given.facts;
  Rule rule = rule_for(facts);
  bool is_hint = instruction.access == ACCESS_NONE && !instruction.writes && rule.class == RULE_GENERAL;
  if (is_hint || instruction.flow == FLOW_SYSCALL) return op;
  op->rule = rule;
  op->floats = instruction.floats;
  op->condition = instruction.condition;
  op->narrow_address = facts->address_width != 64;
  op->repeats = facts->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
  op->repeats_while_equal = facts->attributes & ZYDIS_ATTRIB_HAS_REPE;
  op->counts = instruction.flow == FLOW_COUNTED_BRANCH;
  if (instruction.flow == FLOW_BRANCH) op->graph = graph_of_branch(&instruction);
  decode_flags(op, facts);
  decode_operands(op, pc, &given);
  return op;
}
