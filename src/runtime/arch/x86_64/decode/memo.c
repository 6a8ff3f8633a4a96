// A form is the bytes of an instruction up to its displacement or immediate, if those only stand in the description.
// No instruction begins with another, so code that begins with a known form is of that form.
#include "runtime/arch/x86_64/decode/memo.h"

enum { FORM_BITS = 13, LONGEST_FORM = 7 };

typedef struct {
  Instruction instruction; // at address 0
  uint8_t field_bytes;     // of the displacement that follows the form, or 0
  bool is_relative, is_summed;
} Form;

static uint8_t sizes_by_start[1 << 16]; // a bit for each size of form that begins with these two bytes
static uint64_t keys[1 << FORM_BITS];
static Form forms[1 << FORM_BITS];

static uint64_t key_of(uint64_t bytes, unsigned size) { return (bytes << (64 - 8 * size)) | size; }
static size_t place_of(uint64_t key) { return hash_step(0, key ^ key >> 32) >> (64 - FORM_BITS); }

static bool immediate_matters(const ZydisDecodedInstruction *facts) {
  return facts->raw.imm[0].size && facts->mnemonic != ZYDIS_MNEMONIC_MOV && facts->mnemonic != ZYDIS_MNEMONIC_CMP &&
         facts->mnemonic != ZYDIS_MNEMONIC_TEST;
}

// Returns the size of the form.
static unsigned find_field(const ZydisDecodedInstruction *facts, Form *form) {
  if (facts->raw.imm[0].is_relative) {
    form->is_relative = true;
    form->field_bytes = facts->raw.imm[0].size / 8;
    return facts->raw.imm[0].offset;
  }
  if (immediate_matters(facts)) return facts->length;
  if (!facts->raw.disp.size) return facts->raw.imm[0].size ? facts->raw.imm[0].offset : facts->length;
  bool is_scaled = facts->encoding >= ZYDIS_INSTRUCTION_ENCODING_EVEX && facts->raw.disp.size == 8;
  if (is_scaled || facts->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW || facts->mnemonic == ZYDIS_MNEMONIC_NOP ||
      form->instruction.access == ACCESS_IRREGULAR)
    return facts->length;
  form->field_bytes = facts->raw.disp.size / 8;
  form->is_summed = facts->mnemonic == ZYDIS_MNEMONIC_LEA && form->instruction.sum.to != NO_REG;
  return facts->raw.disp.offset;
}

static void describe_by_form(uintptr_t pc, const Form *form, const uint8_t *field, Instruction *instruction) {
  *instruction = form->instruction;
  instruction->pc = pc;
  bool from_pc = instruction->operand.base == RIP;
  if (!form->field_bytes) {
    if (from_pc) instruction->operand.offset += (int64_t)pc;
    return;
  }
  unsigned unused_bits = 64 - 8U * form->field_bytes;
  int64_t value = (int64_t)(load_word(field) << unused_bits) >> unused_bits;
  if (form->is_relative) instruction->target = pc_after(instruction) + (uintptr_t)value;
  else instruction->operand.offset = value + (from_pc ? (int64_t)pc_after(instruction) : 0);
  if (form->is_summed) instruction->sum.amount = (int32_t)value;
}

// From a copy, since another thread may be patching the code. A rotation may begin a client request.
static bool learn(uintptr_t pc, Instruction *instruction) {
  uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH + sizeof(uint64_t)];
  memcpy(code, (const void *)pc, sizeof code);
  Decoded decoded;
  if (!decode_fully((uintptr_t)code, (uintptr_t)code + sizeof code, &decoded) ||
      decoded.facts.mnemonic == ZYDIS_MNEMONIC_ROL)
    return false;
  Form form = {0};
  instruction_describe(0, &decoded, &form.instruction);
  unsigned size = find_field(&decoded.facts, &form);
  describe_by_form(pc, &form, code + size, instruction);
  if (size > LONGEST_FORM) return true;
  uint64_t key = key_of(load_word(code), size);
  sizes_by_start[(uint16_t)load_word(code)] |= 1U << size;
  keys[place_of(key)] = key;
  forms[place_of(key)] = form;
  return true;
}

void instruction_recall(uintptr_t pc, uintptr_t end, Instruction *instruction) {
  if (pc + ZYDIS_MAX_INSTRUCTION_LENGTH + sizeof(uint64_t) <= end) {
    uint64_t bytes = load_word((const void *)pc);
    for (unsigned sizes = sizes_by_start[(uint16_t)bytes]; sizes; sizes &= sizes - 1) {
      unsigned size = (unsigned)__builtin_ctz(sizes);
      uint64_t key = key_of(bytes, size);
      if (keys[place_of(key)] != key) continue;
      describe_by_form(pc, &forms[place_of(key)], (const uint8_t *)pc + size, instruction);
      return;
    }
    if (learn(pc, instruction)) return;
  }
  instruction_decode(pc, end, instruction);
}
