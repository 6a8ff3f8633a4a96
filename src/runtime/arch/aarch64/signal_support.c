// What signal handling needs that C cannot say.
#include "arch_context.h"
#include "runtime/api/api.h"
#include <errno.h>

enum { RETURN_NUMBER_TO_X8 = 0xd2800008 | SYS_rt_sigreturn << 5, SUPERVISOR_CALL = 0xd4000001 };

bool is_signal_return(uintptr_t address) {
  const uint32_t *code = (const uint32_t *)address;
  // The kernel reads the set before it looks at the invalid first argument.
  return address % 4 == 0 && address && RAW_SYSCALL(SYS_rt_sigprocmask, -1, address, NULL, 8) != -EFAULT &&
         code[0] == RETURN_NUMBER_TO_X8 && code[1] == SUPERVISOR_CALL;
}

// The kernel goes by the stack pointer, so that is null meanwhile. All signals must be blocked.
void force_signal_stack(const stack_t *wanted, stack_t *old) {
  register long x8 __asm__("x8") = SYS_sigaltstack, x0 __asm__("x0") = (long)wanted, x1 __asm__("x1") = (long)old;
  __asm__ volatile("mov x9, sp; mov x10, #0; mov sp, x10; svc #0; mov sp, x9"
                   : "+r"(x0)
                   : "r"(x8), "r"(x1)
                   : "x9", "x10", "memory");
}

// The result has replaced the first argument. The C library mostly sets that from a constant or from another register
// in the few instructions before, which are then run again: they must all be moves that leave their own inputs alone.
void context_repeat_interrupted_syscall(ucontext_t *context) {
  enum { LONGEST_SETUP = 8, REGISTER = 31 };
  const uint32_t *next = (const uint32_t *)*context_pc(context);
  if (context_syscall_result(context) != -EINTR || (uintptr_t)next % SMALLEST_PAGE < 4 * (LONGEST_SETUP + 1) ||
      next[-1] != SUPERVISOR_CALL)
    return;
  uint32_t written = 0; // by the later instructions, so that an earlier one would now read something else
  for (const uint32_t *at = next - 2; at >= next - 1 - LONGEST_SETUP; at--) {
    bool of_constant = (*at & 0x3f800000) == 0x12800000, of_register = (*at & 0x7fe0ffe0) == 0x2a0003e0;
    unsigned to = *at & REGISTER, from = *at >> 16 & REGISTER;
    written |= 1U << to;
    if (!of_constant && (!of_register || !from || written >> from & 1)) return;
    if (to) continue;
    *context_pc(context) = (uintptr_t)at;
    return;
  }
}

// The runtime is entered only by calls and signals, but a call that it passes on may have arguments in these.
void rs_with_vectors_saved(void (*work)(void *), void *argument) {
  _Alignas(16) uint8_t arguments[8][16];
  uint64_t status;
  __asm__ volatile("stp q0, q1, [%1]; stp q2, q3, [%1, #32]; stp q4, q5, [%1, #64]; stp q6, q7, [%1, #96]; mrs %0, fpsr"
                   : "=r"(status)
                   : "r"(arguments)
                   : "memory");
  int saved_errno = errno;
  work(argument);
  errno = saved_errno;
  __asm__ volatile("ldp q0, q1, [%1]; ldp q2, q3, [%1, #32]; ldp q4, q5, [%1, #64]; ldp q6, q7, [%1, #96]; msr fpsr, %0"
                   :
                   : "r"(status), "r"(arguments)
                   : "memory");
}
