// arch_cpu.h: the state of one translated thread. Emitted code reaches it through %fs, at a fixed offset.
// Invariant: a register's shadow is all zero unless its bit in `dirty` is set. Fast paths rely on that alone.
#pragma once

// The fields that switch.S uses.
#define CPU_TARGET 8
#define CPU_LIBRARY_SP 16
#define CPU_UNDEFINED_ARGUMENTS 24
#define CPU_EXIT 28
#define CPU_LEAVE 32
#define SIGNAL_PENDING_BIT 0x10
#define EXIT_ID_RESUME 0
#define SYSCALL_NOT_MADE (-513)

#ifndef __ASSEMBLER__
#include "arch_context.h"
#include "runtime/api/api.h"

typedef enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, NO_REG } Reg;
// The names by which the rest of the runtime knows them.
#define GENERAL_REGISTERS NO_REG
#define STACK_POINTER RSP
#define CLIENT_REQUEST_BLOCK RAX // as valgrind.h uses them
#define CLIENT_REQUEST_RESULT RDX
static const Reg ARGUMENT_REGISTERS[REGISTER_ARGUMENTS] = {RDI, RSI, RDX, RCX, R8, R9};

// A slot is a register with a shadow. The stack pointer is always defined, so its bit serves another end: every
// trace tests it on entry, and a signal sets it to make the thread stop at the next boundary.
enum {
  SLOT_SIGNAL_PENDING = RSP,
  SLOT_FLAGS = 16,
  SLOT_RACING,  // no register either: the thread's accesses are tested for data races
  SLOT_UNARMED, // no register either: the invalid-operation trap is masked, and traces that rely on it must not run
  SLOT_VECTOR,
  SLOT_MASK = SLOT_VECTOR + 32,
  SLOT_X87 = SLOT_MASK + 8, // eight bytes for each physical register, which is also how MMX names them
  SLOT_X87_STATUS,
  SLOT_COUNT,
  SLOT_BYTES = 64,
};
typedef uint64_t SlotSet;
#define SLOT(slot) (1ULL << (slot))
#define GENERAL_SLOTS (0xffffULL & ~SLOT(RSP))
#define VECTOR_SLOTS (0xffffffffULL << SLOT_VECTOR)
#define MASK_SLOTS (0xffULL << SLOT_MASK)
#define X87_SLOTS (SLOT(SLOT_X87) | SLOT(SLOT_X87_STATUS))
#define EVENT_SLOTS (SLOT(SLOT_SIGNAL_PENDING) | SLOT(SLOT_RACING) | SLOT(SLOT_UNARMED))
#define CALLEE_SAVED_SLOTS (SLOT(RBX) | SLOT(RBP) | SLOT(R12) | SLOT(R13) | SLOT(R14) | SLOT(R15))
#define CALLER_SAVED_SLOTS ((SLOT(SLOT_COUNT) - 1) & ~CALLEE_SAVED_SLOTS & ~EVENT_SLOTS)
#define FOR_EACH_SLOT FOR_EACH_BIT

enum { CF = 1, PF = 4, AF = 0x10, ZF = 0x40, SF = 0x80, TF = 0x100, DF = 0x400, OF = 0x800 };
enum { ALL_FLAGS = CF | PF | AF | ZF | SF | OF };

// Under %gs, an operand with this much more displacement is its own shadow. It is not zero because AMD's processors
// forward stores to loads by their base register and displacement, whatever the segment, and each wrong guess costs
// as much as a mispredicted branch: with none, calls are ten times as slow. This one points below the frame, and at no
// aligned word, and mostly leaves room for a displacement of one byte.
enum { SHADOW_BIAS = -60 };

// The program's general registers while the thread is outside the code cache.
typedef struct {
  uint64_t general[16], flags;
  uintptr_t pc;
} Registers;

static inline Site site_of(const Registers *registers) {
  return (Site){registers->pc, registers->general[RSP], registers->general[RBP], false};
}

static inline greg_t *context_register(ucontext_t *context, Reg name) {
  static const uint8_t places[NO_REG] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                         REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  return &context->uc_mcontext.gregs[places[name]];
}
static inline void context_set_general(ucontext_t *context, const Registers *registers) { // and the pc
  for (Reg name = RAX; name < NO_REG; name++) *context_register(context, name) = (greg_t)registers->general[name];
  *context_pc(context) = registers->pc;
}

typedef union {
  uint8_t bytes[SLOT_BYTES];
  uint64_t words[SLOT_BYTES / 8];
} Bits;

typedef struct {
  SlotSet dirty;
  uintptr_t target;             // where the thread is to go on, for the exits that do not know
  uintptr_t library_sp;         // the stack pointer at the MPI trampoline that the thread is in, or 0
  uint32_t undefined_arguments; // a bit for each register argument of the current trampoline
  uint32_t exit;                // by which exit the thread left the cache
  const void *leave, *resume;   // the way out of the cache, and the way back
  uintptr_t program_sp, own_sp; // the two stacks
  uintptr_t stack_floor;        // the low end of the program's stack
  uintptr_t old_sp;             // the stack pointer before a move of unknown size
  uint64_t spill;               // a register that slow code has borrowed
  uint64_t saved_flags;         // as lahf and seto leave them
  uint8_t vector_spill[16];
  uint64_t argument_bits[REGISTER_ARGUMENTS];
  OriginId argument_origins[REGISTER_ARGUMENTS], origins[SLOT_COUNT];
  Bits shadow[SLOT_COUNT]; // a set bit is undefined
} Cpu;
extern THREAD_LOCAL Cpu cpu;
extern Lock translator_lock; // guards all that threads share in the translator

_Static_assert(offsetof(Cpu, target) == CPU_TARGET && offsetof(Cpu, library_sp) == CPU_LIBRARY_SP &&
                   offsetof(Cpu, undefined_arguments) == CPU_UNDEFINED_ARGUMENTS && offsetof(Cpu, exit) == CPU_EXIT &&
                   offsetof(Cpu, leave) == CPU_LEAVE && SLOT(SLOT_SIGNAL_PENDING) == SIGNAL_PENDING_BIT,
               "switch.S would read the wrong field");

// Each is one instruction, so that a signal cannot come between the load and the store and lose its bit.
static inline void dirty_add(SlotSet set) { __asm__ volatile("orq %1, %0" : "+m"(cpu.dirty) : "r"(set) : "cc"); }
static inline void dirty_remove(SlotSet set) { __asm__ volatile("andq %1, %0" : "+m"(cpu.dirty) : "r"(~set) : "cc"); }

static inline void slots_define(SlotSet set) {
  set &= cpu.dirty & ~EVENT_SLOTS;
  FOR_EACH_SLOT(slot, set)
  for (unsigned word = 0; word < (slot < SLOT_VECTOR ? 1 : SLOT_BYTES / 8); word++) cpu.shadow[slot].words[word] = 0;
  dirty_remove(set);
}
#endif
