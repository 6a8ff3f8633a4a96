// arch_context.h: the registers in the context that the kernel gives a signal handler.
#pragma once
#include "base/base.h"
#include <signal.h>
#include <string.h>
#include <ucontext.h>

// These only compute an address, so the context may be one that cannot be read.
static inline uintptr_t *context_pc(const ucontext_t *context) {
  return (uintptr_t *)&context->uc_mcontext.gregs[REG_RIP];
}
static inline uintptr_t *context_sp(const ucontext_t *context) {
  return (uintptr_t *)&context->uc_mcontext.gregs[REG_RSP];
}
static inline uintptr_t *context_bp(const ucontext_t *context) {
  return (uintptr_t *)&context->uc_mcontext.gregs[REG_RBP];
}
static inline uintptr_t *context_dwarf_register(const ucontext_t *context, unsigned column) {
  static const uint8_t places[DWARF_REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                  REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                  REG_R12, REG_R13, REG_R14, REG_R15};
  return (uintptr_t *)&context->uc_mcontext.gregs[places[column]];
}

static inline Site site_of_context(const ucontext_t *context) {
  return (Site){*context_pc(context), *context_sp(context), *context_bp(context), false};
}
static inline uintptr_t *context_link(const ucontext_t *context) { return (void)context, NULL; }
static inline long context_syscall_result(const ucontext_t *context) { return context->uc_mcontext.gregs[REG_RAX]; }

// ---- Unwinding ----

enum { SIGNAL_CONTEXT_OFFSET = 0 }; // from the stack pointer of the code that a handler returns to
// For that code, if it has no unwinding table. glibc's has one.
static inline bool is_signal_return(uintptr_t address) { return (void)address, false; }

// ---- Copies ----

// All but the vector state: the general registers, the pc, the flags and the details of a fault.
typedef struct {
  gregset_t words;
} ScalarState;
static inline ScalarState *context_scalars(const ucontext_t *context) {
  return (ScalarState *)context->uc_mcontext.gregs;
}

// Only the general registers and the pc.
static inline void context_copy_general(ucontext_t *to, const ucontext_t *from) {
  for (int i = 0; i <= REG_RIP; i++) to->uc_mcontext.gregs[i] = from->uc_mcontext.gregs[i];
}

// Every register that a compiler may keep a pointer in.
typedef struct {
  ScalarState scalars;
  struct _libc_xmmreg vectors[16];
} PointerRegisters;
static inline void context_copy_pointers(PointerRegisters *to, const ucontext_t *from) {
  to->scalars = *context_scalars(from);
  memcpy(to->vectors, from->uc_mcontext.fpregs->_xmm, sizeof to->vectors);
}

// Changes with the scalar state, and if the context is pointed to another vector state.
static inline uint64_t context_hash(const ucontext_t *context) {
  uint64_t hash = (uintptr_t)context->uc_mcontext.fpregs;
  for (int i = 0; i < NGREG; i++) hash = hash_step(hash, (uint64_t)context->uc_mcontext.gregs[i]);
  return hash;
}

// ---- Faults ----

// What the context says of a fault, beyond its siginfo_t.
typedef struct {
  greg_t trap, error, address;
} FaultDetails;
static inline FaultDetails context_fault_details(const ucontext_t *context) {
  const greg_t *machine = context->uc_mcontext.gregs;
  return (FaultDetails){machine[REG_TRAPNO], machine[REG_ERR], machine[REG_CR2]};
}
static inline bool context_fault_was_write(const ucontext_t *context) {
  enum { PAGE_FAULT_WRITE = 1 << 1 };
  return context_fault_details(context).error & PAGE_FAULT_WRITE;
}

// ---- signal_support.c ----

// The restorer for a handler that is installed without libc, and the flag that goes with one.
enum { HAS_RESTORER = 0x04000000 };
void return_from_signal(void);
// As sigaltstack, but also works while the thread runs on the old stack, which the kernel would refuse.
void force_signal_stack(const stack_t *wanted, stack_t *old);
// If the signal has made a system call fail with EINTR, has it made again, provided that its number can be told.
void context_repeat_interrupted_syscall(ucontext_t *context);
