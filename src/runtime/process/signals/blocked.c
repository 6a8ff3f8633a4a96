// blocked.c: keeps a signal of FAULT_SIGNALS waiting while the program has it blocked, which the kernel does not know.
// A handler that raises its own signal again relies on that, or it would be entered without end.
#include "runtime/process/signals/signals.h"

THREAD_LOCAL SignalSet blocked_faults;
static THREAD_LOCAL SignalSet waiting;

bool signal_waits_for_unblocking(const siginfo_t *info) {
  if (!(blocked_faults & SIGNAL_BIT(info->si_signo))) return false;
  // One for the whole process may be meant to end it through another thread.
  bool for_handler =
      info->si_code == SI_USER && info->si_pid == RAW_SYSCALL(SYS_getpid) && !signal_has_default_action(info->si_signo);
  if (info->si_code != SI_TKILL && !for_handler) return false;
  __atomic_or_fetch(&waiting, SIGNAL_BIT(info->si_signo), __ATOMIC_RELAXED);
  return true;
}

SignalSet signals_resend_unblocked(uintptr_t sp) {
  SignalSet due = waiting & ~blocked_faults;
  if (LIKELY(!due)) return 0;
  __atomic_and_fetch(&waiting, ~due, __ATOMIC_RELAXED);
  change_signal_mask(SIG_BLOCK, due);
  FOR_EACH_BIT(bit, due) {
    int signal = (int)bit + 1;
    if (signal_has_default_action(signal)) signals_report_unhandled(sp); // while the cause is still known
    RAW_SYSCALL(SYS_tgkill, RAW_SYSCALL(SYS_getpid), RAW_SYSCALL(SYS_gettid), signal);
  }
  return due;
}
