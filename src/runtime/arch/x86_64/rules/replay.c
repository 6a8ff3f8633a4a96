// replay.c: the rule for instructions that only move bits about: run the same instruction on the shadows.
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/arch/x86_64/rules/vectors.h"

enum { SEPARATE_RESULT = REGISTER_BANKS - 1 };

bool request_for(const Decoded *decoded, ZydisEncoderRequest *request) {
  if (ZYAN_FAILED(ZydisEncoderDecodedInstructionToEncoderRequest(&decoded->facts, decoded->operands,
                                                                 decoded->facts.operand_count_visible, request)))
    return false;
  request->prefixes = 0;
  request->address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_NONE;
  return true;
}

// Gives the operand a place in a bank, and returns which. -1 if it cannot have one.
static int rename_operand(ZydisEncoderOperand *operand, unsigned bank) {
  if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return 0;
  if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
    operand->mem = (__typeof__(operand->mem)){
        .base = ZYDIS_REGISTER_RDI, .displacement = MEMORY_BANK * (ZyanI64)sizeof(Bits), .size = operand->mem.size};
    return MEMORY_BANK;
  }
  int slot = slot_of(operand->reg.value);
  if (slot >= SLOT_MASK) return -1;
  operand->reg.value = ZydisRegisterEncode(ZydisRegisterGetClass(operand->reg.value), slot < NO_REG ? RAX : bank);
  return slot < NO_REG ? GENERAL_BANK : (int)bank;
}

static bool encode_renamed(Operation *op, const Decoded *decoded, const uint8_t *source_operands, Emitter *e) {
  ZydisEncoderRequest request;
  if (!request_for(decoded, &request)) return false;
  bool result_is_source = !source_operands[0];
  int bank = result_is_source ? 0 : rename_operand(&request.operands[0], SEPARATE_RESULT);
  op->replay.result_bank = (uint8_t)bank;
  for (unsigned i = 0; i < op->source_count && bank >= 0; i++)
    op->replay.banks[i] = (uint8_t)(bank = rename_operand(&request.operands[source_operands[i]], i));
  if (result_is_source) op->replay.result_bank = op->replay.banks[0];
  ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;
  if (bank < 0 || ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, e->at, &length))) return false;
  e->at += length;
  RET(e);
  return true;
}

void replay_prepare(Operation *op, const Decoded *decoded, const uint8_t *source_operands) {
  Emitter *e = &chunk_for((uintptr_t)replay_prepare)->cold;
  op->replay.code = e->at;
  op->replay.width = decoded->facts.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ? 16 : widest_vector();
  // With an immediate, that is the control.
  if (op->sources[op->source_count - 1].place == CONSTANT) op->rule.variant &= ~CONTROL_BITS;
  if (!encode_renamed(op, decoded, source_operands, e)) op->rule = (Rule){.class = RULE_GENERAL}; // MMX
}

static void spoil_by_control(Step *step, const Bits *control) {
  Rule rule = step->op->rule;
  unsigned size = step->op->results[0].size;
  if (rule.variant & ONE_COUNT) {
    if (control->words[0]) lane_spoil(&step->out[0], 0, size);
    return;
  }
  for (unsigned i = 0; i < size / rule.lane; i++)
    if (lane_of(control, i, rule.lane)) lane_spoil(&step->out[0], i, rule.lane);
}

void rule_replay(Step *step) {
  const Operation *op = step->op;
  unsigned control = (op->rule.variant & CONTROL_BITS) - 1U;
  _Alignas(16) Bits banks[BANKS];
  for (unsigned i = 0; i < op->source_count; i++) {
    if (i == control) operand_value(step, op->sources[i], &banks[op->replay.banks[i]]);
    else if (op->sources[i].place != CONSTANT) banks[op->replay.banks[i]] = step->in[i];
  }
  (op->replay.width == 16 ? replay_xmm : op->replay.width == 32 ? replay_ymm : replay_zmm)(banks, op->replay.code);
  const Bits *result = &banks[op->replay.result_bank];
  unsigned size = op->results[0].size;
  for (unsigned word = 0; 8 * word < size; word++)
    step->out[0].words[word] = result->words[word] & ones(size - 8 * word);
  if (control < op->source_count) spoil_by_control(step, &step->in[control]);
  if (op->rule.variant & PACKED && step->undefined_mask) lane_spoil(&step->out[0], 0, size);
}
