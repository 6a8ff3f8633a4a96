// instruction.h: what the translator needs to know of one instruction, with Zydis's facts corrected and normalised.
// Decoding calls Zydis, so the vector state must be saved.
#pragma once
#include "arch_cpu.h"
#include "runtime/base/base.h"
#include <Zydis/Zydis.h>

enum { RIP = NO_REG + 1, SEGMENT_FS = 0x64, SEGMENT_GS = 0x65 };

// An operand that a ModRM byte can name. With `base` RIP, `offset` is the address itself.
typedef struct {
  int64_t offset;
  uint8_t base, index, scale, segment;
  bool direct; // the register `base`, not memory
} Rm;

typedef enum {
  FLOW_NEXT,
  FLOW_NOTHING, // has no effect, and is left out
  FLOW_BRANCH,
  FLOW_COUNTED_BRANCH, // loop and jrcxz, which have only a short form
  FLOW_JUMP,
  FLOW_CALL,
  FLOW_JUMP_INDIRECT,
  FLOW_CALL_INDIRECT,
  FLOW_RETURN,
  FLOW_SYSCALL,
  FLOW_CLIENT_REQUEST,
  FLOW_TRANSACTION, // xbegin
  FLOW_TRAP,        // always faults
  FLOW_UNSUPPORTED, // uses %gs, or branches far
  FLOW_UNDECODABLE,
} Flow;

typedef enum {
  ACCESS_NONE,
  ACCESS_LOAD,      // also an update, or a masked store: whatever needs its bytes to be defined to stay fast
  ACCESS_STORE,     // overwrites all of its bytes
  ACCESS_INDEXED,   // a gather or a scatter
  ACCESS_IRREGULAR, // only its rule knows which bytes
} Access;

typedef enum {
  STACK_UNCHANGED,
  STACK_PUSH,
  STACK_POP,    // the access is the load from the stack
  STACK_MOVE,   // by a sum that `Instruction.sum` gives, or by an unknown amount
  STACK_GROW,   // downwards, by an unknown amount
  STACK_SWITCH, // to another stack, or in some other way in which nothing dies
} StackEffect;

// `to` becomes `from` plus `amount`.
typedef struct {
  uint8_t to, from;
  int32_t amount;
} Sum;

typedef struct {
  uint8_t slot, size, count;
} Indices;

typedef struct {
  uintptr_t pc, target;
  SlotSet reads, writes;
  SlotSet kills; // overwritten whole, whatever they held
  Rm operand;    // the memory that it accesses or names, or the register that it branches through
  Sum sum;
  Indices indices;
  uint16_t size; // of the access
  uint16_t flags_read, flags_killed;
  uint16_t popped; // by a return, beyond its address
  uint8_t length, condition;
  uint8_t floats;   // its row of float_rows
  uint8_t modrm_at; // where the ModRM byte of a RIP-relative operand lies, or 0
  bool extended_base, wide, saves_sp, only_sets_flags, only_loads;
  Flow flow : 8;
  Access access : 8;
  StackEffect stack : 8;
} Instruction;

typedef struct {
  ZydisDecodedInstruction facts;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

// None reads at or past `end`.
bool decode_fully(uintptr_t pc, uintptr_t end, Decoded *decoded);
void instruction_describe(uintptr_t pc, const Decoded *decoded, Instruction *instruction);
void instruction_decode(uintptr_t pc, uintptr_t end, Instruction *instruction);

// The slot of a register, or -1 if it has no shadow.
int slot_of(ZydisRegister reg);
static inline uint8_t register_bytes(ZydisRegister name) {
  return (uint8_t)(ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8);
}
Rm rm_of(uintptr_t pc, const Decoded *decoded, const ZydisDecodedOperand *operand);
bool is_masked(const ZydisDecodedInstruction *facts); // it may touch only some lanes
// Whether the result does not depend on the two equal registers that it is made from, as in `xor eax, eax`.
bool ignores_sources(const Decoded *decoded);

static inline uintptr_t pc_after(const Instruction *instruction) { return instruction->pc + instruction->length; }
static inline bool falls_through(const Instruction *instruction) { return instruction->flow <= FLOW_COUNTED_BRANCH; }
static inline bool is_branch(const Instruction *instruction) { return instruction->flow >= FLOW_BRANCH; }
