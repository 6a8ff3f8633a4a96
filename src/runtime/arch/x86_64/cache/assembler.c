#include "runtime/arch/x86_64/cache/assembler.h"

enum { TWO_BYTE = 0x0f00, REX = 0x40, NEEDS_SIB = 4, NO_BASE = 5 };

static void emit_byte(Emitter *e, unsigned byte) { *e->at++ = (uint8_t)byte; }

void emit_bytes(Emitter *e, const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) e->at[i] = ((const uint8_t *)bytes)[i];
  e->at += count;
}

void emit_integer(Emitter *e, uint64_t value, unsigned size) {
  for (unsigned i = 0; i < size; i++) e->at[i] = (uint8_t)(value >> 8 * i);
  e->at += size;
}

void emit_padding(Emitter *e, unsigned count) {
  ZydisEncoderNopFill(e->at, count);
  e->at += count;
}

void emit_patchable(Emitter *e, unsigned offset, unsigned size) {
  unsigned in_line = ((uintptr_t)e->at + offset) % CACHE_LINE_BYTES;
  if (in_line + size > CACHE_LINE_BYTES) emit_padding(e, CACHE_LINE_BYTES - in_line);
}

static unsigned high_bit(unsigned name) { return name < NO_REG && name >= R8; }
static unsigned extension_bits(unsigned field, Rm rm) {
  return high_bit(field) << 2 | high_bit(rm.index) << 1 | high_bit(rm.base);
}

// `trailing` is the size of the immediate that follows, which a RIP-relative displacement must allow for.
static void emit_modrm(Emitter *e, unsigned field, Rm rm, unsigned trailing) {
  field = (field & 7) << 3;
  if (rm.direct) {
    emit_byte(e, 0xc0 | field | (rm.base & 7));
    return;
  }
  if (rm.base == RIP) {
    emit_byte(e, field | NO_BASE);
    emit_integer(e, (uint64_t)rm.offset - (uintptr_t)(e->at + 4 + trailing), 4);
    return;
  }
  unsigned base = rm.base == NO_REG ? NO_BASE : rm.base & 7;
  unsigned bytes = rm.base == NO_REG || rm.offset != (int8_t)rm.offset ? 4 : rm.offset || base == NO_BASE;
  unsigned mode = rm.base == NO_REG ? 0 : bytes == 4 ? 0x80 : bytes << 6;
  if (rm.index == NO_REG && rm.base != NO_REG && base != NEEDS_SIB) {
    emit_byte(e, mode | field | base);
  } else {
    emit_byte(e, mode | field | NEEDS_SIB);
    unsigned index = rm.index == NO_REG ? NEEDS_SIB << 3 : (unsigned)__builtin_ctz(rm.scale) << 6 | (rm.index & 7) << 3;
    emit_byte(e, index | base);
  }
  emit_integer(e, (uint64_t)rm.offset, bytes);
}

static void emit_legacy(Emitter *e, unsigned size, unsigned opcode, unsigned field, Rm rm, unsigned trailing) {
  if (rm.segment) emit_byte(e, rm.segment);
  if (size == 2) emit_byte(e, 0x66);
  unsigned rex = (size == 8) << 3 | extension_bits(field, rm);
  if (rex || size == 1) emit_byte(e, REX | rex); // without it, byte registers 4 to 7 are %ah and its kin
  if (opcode & TWO_BYTE) emit_byte(e, 0x0f);
  emit_byte(e, opcode);
  emit_modrm(e, field, rm, trailing);
}

// Most opcodes come in pairs: an even one for bytes, then one for the other sizes.
static unsigned sized(unsigned opcode, unsigned size) { return opcode + (size > 1); }

static void emit_with_constant(Emitter *e, unsigned size, unsigned opcode, unsigned field, Rm rm, int32_t value,
                               unsigned value_size) {
  emit_legacy(e, size, opcode, field, rm, value_size);
  emit_integer(e, (uint64_t)value, value_size);
}

void LOAD(Emitter *e, unsigned size, Reg to, Rm from) {
  if (size < 4) emit_legacy(e, 4, sized(TWO_BYTE | 0xb6, size), to, from, 0);
  else emit_legacy(e, size, 0x8b, to, from, 0);
}

void LOAD_SIGNED(Emitter *e, unsigned size, Reg to, Rm from) {
  emit_legacy(e, 8, size == 4 ? 0x63 : 0x8b, to, from, 0);
}

void LOAD_IF(Emitter *e, Condition condition, Reg to, Rm from) {
  emit_legacy(e, 8, TWO_BYTE | 0x40 | condition, to, from, 0);
}

void IMUL(Emitter *e, Reg left, Rm right) { emit_legacy(e, 8, TWO_BYTE | 0xaf, left, right, 0); }
void IMUL_CONSTANT(Emitter *e, Reg to, Rm left, int32_t right) { emit_with_constant(e, 8, 0x69, to, left, right, 4); }

void DIV(Emitter *e, Rm divisor) { emit_legacy(e, 8, 0xf7, 6, divisor, 0); }

void SHIFT(Emitter *e, Shift direction, Reg value, unsigned bits) {
  if (bits) emit_with_constant(e, 8, 0xc1, direction, reg(value), (int32_t)bits, 1);
}

void STORE(Emitter *e, unsigned size, Rm to, Reg from) { emit_legacy(e, size, sized(0x88, size), from, to, 0); }

void STORE_CONSTANT(Emitter *e, unsigned size, Rm to, int32_t value) {
  emit_with_constant(e, size, sized(0xc6, size), 0, to, value, (unsigned)min_size(size, 4));
}

void LOAD_CONSTANT(Emitter *e, Reg to, uint64_t value) {
  bool wide = value > UINT32_MAX;
  if (wide || high_bit(to)) emit_byte(e, REX | wide << 3 | high_bit(to));
  emit_byte(e, 0xb8 | (to & 7));
  emit_integer(e, value, wide ? 8 : 4);
}

void LEA(Emitter *e, Reg to, Rm address) { emit_legacy(e, 8, 0x8d, to, in_segment(address, 0), 0); }

void ALU(Emitter *e, Alu operation, unsigned size, Reg left, Rm right) {
  emit_legacy(e, size, sized(operation << 3 | 2, size), left, right, 0);
}

void ALU_CONSTANT(Emitter *e, Alu operation, unsigned size, Rm left, int32_t right) {
  if (size > 1 && right == (int8_t)right) emit_with_constant(e, size, 0x83, operation, left, right, 1);
  else emit_with_constant(e, size, sized(0x80, size), operation, left, right, (unsigned)min_size(size, 4));
}

void TEST(Emitter *e, unsigned size, Rm left, int32_t right) {
  emit_with_constant(e, size, sized(0xf6, size), 0, left, right, (unsigned)min_size(size, 4));
}

void TEST_WITH(Emitter *e, unsigned size, Rm left, Reg right) {
  emit_legacy(e, size, sized(0x84, size), right, left, 0);
}

void BTC(Emitter *e, Reg value, uint8_t bit) { emit_with_constant(e, 8, TWO_BYTE | 0xba, 7, reg(value), bit, 1); }

static void emit_with_register(Emitter *e, unsigned opcode, Reg name) {
  if (high_bit(name)) emit_byte(e, REX | 1);
  emit_byte(e, opcode | (name & 7));
}

void PUSH(Emitter *e, Rm value) {
  if (value.direct) emit_with_register(e, 0x50, value.base);
  else emit_legacy(e, 4, 0xff, 6, value, 0);
}

void PUSH_CONSTANT(Emitter *e, int32_t value) {
  emit_byte(e, 0x68);
  emit_integer(e, (uint64_t)value, 4);
}

void POP(Emitter *e, Reg to) { emit_with_register(e, 0x58, to); }

void patch_branch(uint8_t *displacement, const void *to) {
  *(volatile int32_t *)displacement = (int32_t)((const uint8_t *)to - displacement - 4);
}

static uint8_t *emit_displacement(Emitter *e, const void *to) {
  patch_branch(e->at, to);
  e->at += 4;
  return e->at - 4;
}

uint8_t *BRANCH(Emitter *e, Condition condition, const void *to) {
  if (condition != ALWAYS) emit_byte(e, 0x0f);
  emit_byte(e, condition == ALWAYS ? 0xe9 : 0x80 | condition);
  return emit_displacement(e, to);
}

uint8_t *CALL(Emitter *e, const void *to) {
  emit_byte(e, 0xe8);
  return emit_displacement(e, to);
}

void JUMP_THROUGH(Emitter *e, Rm target) { emit_legacy(e, 4, 0xff, 4, target, 0); }
void CALL_THROUGH(Emitter *e, Rm target) { emit_legacy(e, 4, 0xff, 2, target, 0); }

void JUMP_ANYWHERE(Emitter *e, const void *to) {
  enum { JUMP_BYTES = 6 };
  if (within_reach(e->at, (uintptr_t)to)) {
    BRANCH(e, ALWAYS, to);
    return;
  }
  JUMP_THROUGH(e, nearby(e->at + JUMP_BYTES));
  emit_integer(e, (uintptr_t)to, 8);
}

uint8_t *SKIP(Emitter *e, Condition condition) {
  emit_byte(e, condition == ALWAYS ? 0xeb : 0x70 | condition);
  return e->at++;
}

void land(Emitter *e, uint8_t *skip) {
  CHECK(e->at - skip <= INT8_MAX);
  *skip = (uint8_t)(e->at - skip - 1);
}

void SSE_LOAD(Emitter *e, unsigned to, Rm from) { emit_legacy(e, 4, TWO_BYTE | 0x10, to, from, 0); }
void SSE_STORE(Emitter *e, Rm to, unsigned from) { emit_legacy(e, 4, TWO_BYTE | 0x11, from, to, 0); }
void SSE_ALL_ONES(Emitter *e, unsigned to) { emit_legacy(e, 2, TWO_BYTE | 0x76, to, reg(to), 0); }

enum { MAP_0F = 1, MAP_0F38 = 2, PREFIX_66 = 1, PREFIX_F3 = 2, VEX_256 = 4 };
static void emit_vex(Emitter *e, unsigned prefix, unsigned map, unsigned opcode, unsigned field, unsigned second,
                     Rm rm) {
  if (rm.segment) emit_byte(e, rm.segment);
  emit_byte(e, 0xc4);
  emit_byte(e, (~extension_bits(field, rm) & 7) << 5 | map);
  emit_byte(e, (~second & 15) << 3 | VEX_256 | prefix);
  emit_byte(e, opcode);
  emit_modrm(e, field, rm, 0);
}

void AVX_LOAD(Emitter *e, unsigned to, Rm from) { emit_vex(e, PREFIX_F3, MAP_0F, 0x6f, to, 0, from); }
void AVX_OR(Emitter *e, unsigned to, Rm with) { emit_vex(e, PREFIX_66, MAP_0F, 0xeb, to, to, with); }
void AVX_TEST(Emitter *e, unsigned left, Rm right) { emit_vex(e, PREFIX_66, MAP_0F38, 0x17, left, 0, right); }

// This one is rare, and has three encodings to choose from.
void VECTOR_STORE(Emitter *e, unsigned size, Rm to, unsigned from) {
  ZydisRegisterClass class = size == 16 ? ZYDIS_REGCLASS_XMM : size == 32 ? ZYDIS_REGCLASS_YMM : ZYDIS_REGCLASS_ZMM;
  ZydisEncoderRequest request = {.machine_mode = ZYDIS_MACHINE_MODE_LONG_64, .mnemonic = ZYDIS_MNEMONIC_VMOVUPS};
  request.operands[request.operand_count++] =
      (ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_MEMORY, .mem = {ZydisRegisterEncode(ZYDIS_REGCLASS_GPR64, to.base),
                                                               .displacement = to.offset, .size = (uint16_t)size}};
  if (size == 64 || from >= 16)
    request.operands[request.operand_count++] =
        (ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = ZYDIS_REGISTER_K0};
  request.operands[request.operand_count++] =
      (ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = ZydisRegisterEncode(class, (uint8_t)from)};
  ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;
  CHECK(ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, e->at, &length)));
  e->at += length;
}
