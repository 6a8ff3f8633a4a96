// arch_syscalls.h: how the program makes a system call, and the calls that only this processor has.
#pragma once
#include "arch_cpu.h"
#include <asm/prctl.h>
#include <linux/sched.h>

#define SYSCALL_NUMBER_REGISTER RAX
#define SYSCALL_RESULT_REGISTER RAX
#define SYSCALL_CHANGED_SLOTS (SLOT(RAX) | SLOT(RCX) | SLOT(R11))
static const Reg SYSCALL_ARGUMENT_REGISTERS[6] = {RDI, RSI, RDX, R10, R8, R9};

// The registers that the instruction leaves, but for the result.
static inline Registers registers_after_syscall(const Registers *before, uintptr_t next_pc) {
  Registers after = *before;
  after.pc = after.general[RCX] = next_pc;
  after.general[R11] = after.flags;
  return after;
}

// The flags of the clone that an older call amounts to, or 0 if it is no such call.
static inline uint64_t clone_flags_of(long number) {
  return number == SYS_fork ? SIGCHLD : number == SYS_vfork ? CLONE_VM | CLONE_VFORK | SIGCHLD : 0;
}

// Why the translator could not go on after this call, or NULL.
static inline const char *syscall_refusal(long number, const long arguments[6]) {
  bool sets_base = number == SYS_arch_prctl && (arguments[0] == ARCH_SET_FS || arguments[0] == ARCH_SET_GS);
  return sets_base ? "the program sets the base of FS or GS, which ranksan needs for itself" : NULL;
}

// Makes a clone or clone3 call whose child calls `begin` with its own stack pointer.
static inline long clone_and_call(long number, const long arguments[6], void (*begin)(const void *)) {
  register long r10 __asm__("r10") = arguments[3], r8 __asm__("r8") = arguments[4];
  __asm__ volatile("syscall; test %%rax, %%rax; jnz 1f; mov %%rsp, %%rdi; call *%[begin]; 1:"
                   : "+a"(number)
                   : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8), [begin] "b"(begin)
                   : "rcx", "r11", "memory", "cc");
  return number;
}
