// assembler.h: the few x86 instructions that the translator adds. It encodes them itself, because a general encoder
// would take most of the time of a first translation. Operands are in Intel order; sizes are in bytes.
#pragma once
#include "runtime/arch/x86_64/decode/instruction.h"

typedef struct {
  uint8_t *at;
} Emitter;

static inline Rm reg(Reg name) { return (Rm){.base = name, .index = NO_REG, .direct = true}; }
static inline Rm at(Reg base, int64_t offset) { return (Rm){.offset = offset, .base = base, .index = NO_REG}; }
static inline Rm nearby(const void *address) { return (Rm){.offset = (int64_t)address, .base = RIP, .index = NO_REG}; }
static inline Rm shifted(Rm memory, int64_t by) { return memory.offset += by, memory; }
static inline Rm in_segment(Rm memory, uint8_t segment) { return memory.segment = segment, memory; }
static inline Rm thread_local_at(const void *own) {
  return in_segment(at(NO_REG, (int64_t)((uintptr_t)own - thread_pointer())), SEGMENT_FS);
}
#define CPU(field) thread_local_at(&cpu.field)

static inline bool fits_int32(int64_t value) { return value == (int32_t)value; }
// Whether code anywhere near `from` can name `to` with a 32-bit displacement.
static inline bool within_reach(const void *from, uintptr_t to) {
  enum { MARGIN = 1 << 20 };
  int64_t distance = (int64_t)(to - (uintptr_t)from);
  return distance > INT32_MIN + MARGIN && distance < INT32_MAX - MARGIN;
}

typedef enum {
  IF_BELOW = 2,
  IF_NOT_BELOW,
  IF_ZERO,
  IF_NOT_ZERO,
  IF_NOT_ABOVE,
  IF_ABOVE,
  IF_LESS = 12,
  IF_NOT_LESS,
  IF_NOT_GREATER,
  IF_GREATER,
  ALWAYS,
} Condition;
typedef enum { ALU_ADD, ALU_OR, ALU_AND = 4, ALU_SUB, ALU_XOR, ALU_CMP } Alu;
typedef enum { SHIFT_LEFT = 4, SHIFT_RIGHT } Shift;

void emit_bytes(Emitter *e, const void *bytes, size_t count);
void emit_integer(Emitter *e, uint64_t value, unsigned size);
void emit_padding(Emitter *e, unsigned count);
// Pads, if need be, so that `size` bytes which begin `offset` bytes on lie in one cache line and can be patched while
// other threads run them.
void emit_patchable(Emitter *e, unsigned offset, unsigned size);

void LOAD(Emitter *e, unsigned size, Reg to, Rm from);        // narrow values are zero-extended
void LOAD_SIGNED(Emitter *e, unsigned size, Reg to, Rm from); // of 4 or 8 bytes
void LOAD_IF(Emitter *e, Condition condition, Reg to, Rm from);
void STORE(Emitter *e, unsigned size, Rm to, Reg from);
void STORE_CONSTANT(Emitter *e, unsigned size, Rm to, int32_t value);
void LOAD_CONSTANT(Emitter *e, Reg to, uint64_t value);
void LEA(Emitter *e, Reg to, Rm address);
void ALU(Emitter *e, Alu operation, unsigned size, Reg left, Rm right);
void ALU_CONSTANT(Emitter *e, Alu operation, unsigned size, Rm left, int32_t right);
void IMUL(Emitter *e, Reg left, Rm right);
void IMUL_CONSTANT(Emitter *e, Reg to, Rm left, int32_t right);
void DIV(Emitter *e, Rm divisor); // of %rdx and %rax, unsigned
void SHIFT(Emitter *e, Shift direction, Reg value, unsigned bits);
void TEST(Emitter *e, unsigned size, Rm left, int32_t right);
void TEST_WITH(Emitter *e, unsigned size, Rm left, Reg right);
void BTC(Emitter *e, Reg value, uint8_t bit);
void PUSH(Emitter *e, Rm value);
void PUSH_CONSTANT(Emitter *e, int32_t value);
void POP(Emitter *e, Reg to);

// Each returns its 32-bit displacement, for patch_branch.
uint8_t *BRANCH(Emitter *e, Condition condition, const void *to);
uint8_t *CALL(Emitter *e, const void *to);
void patch_branch(uint8_t *displacement, const void *to);
void JUMP_THROUGH(Emitter *e, Rm target);
void CALL_THROUGH(Emitter *e, Rm target);
void JUMP_ANYWHERE(Emitter *e, const void *to);
// A short forward branch, and the place where it lands.
uint8_t *SKIP(Emitter *e, Condition condition);
void land(Emitter *e, uint8_t *skip);

// Legacy SSE, which leaves the upper part of the register alone.
void SSE_LOAD(Emitter *e, unsigned to, Rm from);
void SSE_STORE(Emitter *e, Rm to, unsigned from);
void SSE_ALL_ONES(Emitter *e, unsigned to);
// AVX, on 32 bytes.
void AVX_LOAD(Emitter *e, unsigned to, Rm from);
void AVX_OR(Emitter *e, unsigned to, Rm with);
void AVX_TEST(Emitter *e, unsigned left, Rm right);
// Any of the 32 registers, at any width, to memory that has a base and no index.
void VECTOR_STORE(Emitter *e, unsigned size, Rm to, unsigned from);

#define BARE_INSTRUCTION(name, ...) \
  static inline void name(Emitter *e) { \
    static const uint8_t bytes[] = {__VA_ARGS__}; \
    emit_bytes(e, bytes, sizeof bytes); \
  }
BARE_INSTRUCTION(RET, 0xc3)
BARE_INSTRUCTION(UD2, 0x0f, 0x0b)
BARE_INSTRUCTION(PUSHF, 0x9c)
BARE_INSTRUCTION(POPF, 0x9d)
BARE_INSTRUCTION(FLAGS_TO_AX, 0x9f, 0x0f, 0x90, 0xc0) // lahf; seto al
BARE_INSTRUCTION(AX_TO_FLAGS, 0x04, 0x7f, 0x9e)       // add al, 0x7f; sahf
