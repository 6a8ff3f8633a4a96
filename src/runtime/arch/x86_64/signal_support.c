// What signal handling needs that C cannot say.
#include "arch_context.h"
#include <asm/prctl.h>

_Static_assert(SYS_rt_sigreturn == 15, "a naked function takes no operands");
__attribute__((naked)) void return_from_signal(void) { __asm__("mov $15, %eax; syscall"); }

// The kernel goes by the stack pointer, so that is null meanwhile. All signals must be blocked.
void force_signal_stack(const stack_t *wanted, stack_t *old) {
  long number = SYS_sigaltstack, sp = 0;
  __asm__ volatile("xchg %1, %%rsp; syscall; xchg %1, %%rsp"
                   : "+a"(number), "+b"(sp)
                   : "D"(wanted), "S"(old)
                   : "rcx", "r11", "memory");
}

uintptr_t translator_registers_hide(void) {
  uintptr_t gs_base = 0;
  RAW_SYSCALL(SYS_arch_prctl, ARCH_GET_GS, &gs_base);
  RAW_SYSCALL(SYS_arch_prctl, ARCH_SET_GS, 0);
  return gs_base;
}

void translator_registers_restore(uintptr_t hidden) {
  if (RAW_SYSCALL(SYS_arch_prctl, ARCH_SET_GS, hidden)) __asm__ volatile("wrgsbase %0" : : "r"(hidden));
}
