// receive.c: the handler that the kernel calls. It decides when, and whether, the program sees the signal.
#include "runtime/base/thread.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/signals/signals.h"
#include "runtime/shadow/frames.h"

enum { DEEPEST_HANDLER = 1 << 20, KILLED_BY_SIGNAL = 128 };

// A handler often prints a stack and raises the signal again, by when the cause would be forgotten.
static THREAD_LOCAL struct {
  uintptr_t frame;
  siginfo_t info;
  ScalarState registers;
} in_handler;

void signal_send_to_self(const siginfo_t *info) {
  RAW_SYSCALL(SYS_rt_tgsigqueueinfo, RAW_SYSCALL(SYS_getpid), RAW_SYSCALL(SYS_gettid), info->si_signo, info);
}

void signal_note_handled(const siginfo_t *info, const ucontext_t *context, uintptr_t frame) {
  if (!info && in_handler.frame == frame) in_handler.frame = 0;
  if (!info || (!is_fault(info) && info->si_signo != SIGABRT)) return;
  in_handler.frame = frame;
  in_handler.info = *info;
  in_handler.registers = *context_scalars(context);
}

// A handler that has left by longjmp is no longer below its frame.
static bool report_handled_fault(uintptr_t sp) {
  if (!in_handler.frame || in_handler.frame - sp > DEEPEST_HANDLER) return false;
  ucontext_t context = {0};
  *context_scalars(&context) = in_handler.registers;
  crash_report(in_handler.info.si_signo, &in_handler.info, &context);
  return true;
}

void signals_report_unhandled(uintptr_t sp) { report_handled_fault(sp); }

// What a handler raises while its signal is blocked arrives when it has returned, at the faulting instruction.
static bool is_raised_again(const siginfo_t *info, const Site *site) {
  ucontext_t context = {0};
  *context_scalars(&context) = in_handler.registers;
  return !is_fault(info) && info->si_signo == in_handler.info.si_signo && *context_pc(&context) == site->pc &&
         *context_sp(&context) == site->sp;
}

void signal_die(const siginfo_t *info, const ucontext_t *context) {
  Site site = site_of_context(context);
  int signal = info->si_signo;
  if (signal == SIGINT || signal == SIGTERM) position_report(&site);
  if (is_raised_again(info, &site)) crash_report(signal, &in_handler.info, context);
  else if (is_fault(info) || !report_handled_fault(site.sp)) crash_report(signal, info, context);
  RAW_SYSCALL(SYS_rt_sigaction, signal, &(SignalAction){0}, NULL, sizeof(SignalSet));
  change_signal_mask(SIG_UNBLOCK, SIGNAL_BIT(signal));
  RAW_SYSCALL(SYS_tgkill, RAW_SYSCALL(SYS_getpid), RAW_SYSCALL(SYS_gettid), signal);
  exit_now(KILLED_BY_SIGNAL + signal); // the action has changed, and the signal is harmless
}

// On a thread that is not translated, the handler is simply called.
static void run_natively(siginfo_t *info, ucontext_t *context) {
  SignalAction action;
  int signal = info->si_signo;
  if (!signal_take_action(signal, &action)) {
    if (!action.handler || is_fault(info)) signal_die(info, context);
    return;
  }
  uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
  const char *mpi_call = this_thread.mpi_call;
  Site mpi_site = this_thread.mpi_site;
  signal_note_handled(info, context, frame);
  this_thread.mpi_call = NULL; // the handler is the program's, and may never return to the library
  change_signal_mask(SIG_SETMASK, load_word(&context->uc_sigmask) | action.mask |
                                      (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(signal)));
  action.handler(signal, info, context);
  this_thread.mpi_call = mpi_call;
  this_thread.mpi_site = mpi_site;
  signal_note_handled(NULL, NULL, frame);
}

static THREAD_LOCAL SignalSet held_back;
static void let_through(void) {
  SignalSet set = held_back;
  held_back = 0;
  change_signal_mask(SIG_UNBLOCK, set);
}

// The handler may want a lock that the thread holds.
void signal_hold_back(const siginfo_t *info, ucontext_t *context) {
  held_back |= SIGNAL_BIT(info->si_signo);
  store_word(&context->uc_sigmask, load_word(&context->uc_sigmask) | held_back);
  after_last_unlock = let_through;
  signal_send_to_self(info);
}

void signal_received(int signal, siginfo_t *info, void *argument) {
  ucontext_t *context = argument;
  bool is_protection_fault = signal == SIGSEGV && info->si_code == SEGV_ACCERR;
  if (HAS_TRANSLATOR && is_protection_fault && frames_take_fault((uintptr_t)info->si_addr)) return;
  if (HAS_TRANSLATOR && float_trap_taken(info, context)) return;
  if (status_signal_taken(info, context) || signal_waits_for_unblocking(info)) return;
  if (HAS_TRANSLATOR && this_thread.translated) signal_receive_translated(info, context);
  else if (locks_held && !is_fault(info) && !is_own_abort(info)) signal_hold_back(info, context);
  else run_natively(info, context);
}
