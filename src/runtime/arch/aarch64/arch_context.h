// arch_context.h: the registers in the context that the kernel gives a signal handler.
#pragma once
#include "base/base.h"
#include <signal.h>
#include <string.h>
#include <ucontext.h>

// All but the vector state. It begins mcontext_t, and ends where the records of further state begin.
typedef struct {
  uint64_t fault_address, general[DWARF_REGISTERS], pc, flags; // the last general register is the stack pointer
} ScalarState;
_Static_assert(offsetof(ScalarState, pc) == offsetof(mcontext_t, pc), "it must lie over mcontext_t");

// These only compute an address, so the context may be one that cannot be read.
static inline ScalarState *context_scalars(const ucontext_t *context) { return (ScalarState *)&context->uc_mcontext; }
static inline uintptr_t *context_dwarf_register(const ucontext_t *context, unsigned column) {
  return &context_scalars(context)->general[column];
}
static inline uintptr_t *context_pc(const ucontext_t *context) { return &context_scalars(context)->pc; }
static inline uintptr_t *context_sp(const ucontext_t *context) { return context_dwarf_register(context, DWARF_SP); }
static inline uintptr_t *context_bp(const ucontext_t *context) { return context_dwarf_register(context, DWARF_BP); }
static inline uintptr_t *context_link(const ucontext_t *context) {
  return context_dwarf_register(context, DWARF_RETURN);
}

static inline Site site_of_context(const ucontext_t *context) {
  return (Site){*context_pc(context), *context_sp(context), *context_bp(context), false, *context_link(context)};
}
static inline long context_syscall_result(const ucontext_t *context) {
  return (long)context_scalars(context)->general[0];
}

// ---- Unwinding ----

enum { SIGNAL_CONTEXT_OFFSET = sizeof(siginfo_t) }; // from the stack pointer of the code that a handler returns to
bool is_signal_return(uintptr_t address);           // for that code, to which the kernel gives no unwinding table

// ---- Copies ----

// Only the general registers and the pc.
static inline void context_copy_general(ucontext_t *to, const ucontext_t *from) {
  memcpy(context_scalars(to)->general, context_scalars(from)->general, sizeof context_scalars(to)->general);
  *context_pc(to) = *context_pc(from);
}

// Every register that a compiler may keep a pointer in. The kernel puts the record of the vector registers first.
typedef struct {
  ScalarState scalars;
  uint64_t vectors[2 * 32];
} PointerRegisters;
static inline void context_copy_pointers(PointerRegisters *to, const ucontext_t *from) {
  to->scalars = *context_scalars(from);
  memcpy(to->vectors, from->uc_mcontext.__reserved + offsetof(struct fpsimd_context, vregs), sizeof to->vectors);
}

// ---- Faults ----

typedef uintptr_t FaultDetails; // what the context says of a fault, beyond its siginfo_t: the address
bool context_fault_was_write(const ucontext_t *context);

// ---- signal_support.c ----

// The kernel supplies the code that a handler returns to.
enum { HAS_RESTORER = 0 };
#define return_from_signal NULL
// As sigaltstack, but also works while the thread runs on the old stack, which the kernel would refuse.
void force_signal_stack(const stack_t *wanted, stack_t *old);
// If the signal has made a system call fail with EINTR, has it made again, provided that its arguments can be told.
void context_repeat_interrupted_syscall(ucontext_t *context);
