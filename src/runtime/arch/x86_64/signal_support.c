// What signal handling needs that C cannot say.
#include "arch_context.h"
#include <asm/prctl.h>
#include <errno.h>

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

// The result has replaced the number, but the C library mostly loads that with the instruction before.
void context_repeat_interrupted_syscall(ucontext_t *context) {
  enum { MOV_TO_EAX = 0xb8, SYSCALL = 0x050f };
  const struct __attribute__((packed)) {
    uint8_t mov;
    uint32_t number;
    uint16_t syscall;
  } *before = (const void *)(*context_pc(context) - sizeof *before);
  if (context_syscall_result(context) != -EINTR || *context_pc(context) % PAGE_BYTES < sizeof *before ||
      before->syscall != SYSCALL || before->mov != MOV_TO_EAX)
    return;
  *context_pc(context) -= sizeof *before;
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
