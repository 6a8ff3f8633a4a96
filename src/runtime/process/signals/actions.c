// actions.c: keeps the program's view of signal actions and of its alternate stack, and installs ours beneath it.
#include "record/status.h"
#include "runtime/base/thread.h"
#include "runtime/modules/modules.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/signals/signals.h"
#include "runtime/translator/trampoline.h"
#include <errno.h>

enum { LAST_SIGNAL = 64, LOCK_ORDER = -20, SMALLEST_STACK = 2048 };
// Their default action ends the process, and the report should say why.
#define EXPLAINED_SIGNALS \
  (FAULT_SIGNALS | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM))
#define WATCHED_SIGNALS (EXPLAINED_SIGNALS | SIGNAL_BIT(STATUS_SIGNAL))

THREAD_LOCAL stack_t program_signal_stack = {.ss_flags = SS_DISABLE};
static SignalAction actions[LAST_SIGNAL + 1]; // for the signals in `ours`
static SignalSet ours;
static bool has_started;
static Lock lock;
static void (*libc_restorer)(void); // unwinders know it
static int (*real_sigaction)(int, const struct sigaction *, struct sigaction *);

static long kernel_action(int signal, const SignalAction *given, SignalAction *old) {
  return RAW_SYSCALL(SYS_rt_sigaction, signal, given, old, sizeof(SignalSet));
}

static bool is_handler(const SignalAction *action) { return (uintptr_t)action->handler > (uintptr_t)SIG_IGN; }

static bool must_intercept(int signal, const SignalAction *action) {
  bool full = rs_settings()->level == LEVEL_FULL;
  if ((uintptr_t)action->handler == (uintptr_t)SIG_IGN) return full && SIGNAL_BIT(signal) & FAULT_SIGNALS;
  return SIGNAL_BIT(signal) & WATCHED_SIGNALS || (full && is_handler(action));
}

static long install(int signal, const SignalAction *action) {
  bool intercepts = must_intercept(signal, action);
  unsigned long kept = is_handler(action) ? action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT) : SA_RESTART;
  SignalAction own = {signal_received, kept | SA_SIGINFO | SA_ONSTACK | HAS_RESTORER, libc_restorer, ~0ULL};
  if (intercepts) actions[signal] = *action;
  long result = kernel_action(signal, intercepts ? &own : action, NULL);
  if (!result) ours = intercepts ? ours | SIGNAL_BIT(signal) : ours & ~SIGNAL_BIT(signal);
  return result;
}

long signal_action_change(int signal, const SignalAction *given, SignalAction *old) {
  if (signal < 1 || signal > LAST_SIGNAL) return -EINVAL;
  lock_acquire(&lock);
  SignalAction before = actions[signal];
  long result = ours & SIGNAL_BIT(signal) ? 0 : kernel_action(signal, NULL, &before);
  if (!result && given) result = install(signal, given);
  lock_release(&lock);
  if (!result && old) *old = before;
  return result;
}

// The MPI library's handlers for faults only print a stack and die, which the report does better.
static bool only_explains(int signal, const SignalAction *action) {
  const Module *module = module_at((uintptr_t)action->handler);
  return SIGNAL_BIT(signal) & (FAULT_SIGNALS | SIGNAL_BIT(SIGABRT)) && module && module->role == MODULE_MPI;
}

bool signal_take_action(int signal, SignalAction *action) {
  *action = actions[signal];
  if (!is_handler(action)) return false;
  if (only_explains(signal, action)) {
    action->handler = NULL;
    return false;
  }
  if (action->flags & SA_RESETHAND) install(signal, &(SignalAction){0});
  return true;
}

bool rs_program_handles(int signal) {
  SignalAction action;
  if (signal_action_change(signal, NULL, &action) || !is_handler(&action)) return false;
  const Module *module = module_at((uintptr_t)action.handler);
  return !module || (module->role != MODULE_MPI && module->role != MODULE_RANKSAN);
}

bool signal_has_default_action(int signal) { return !actions[signal].handler; }

long signal_stack_change(const stack_t *given, stack_t *old, uintptr_t sp) {
  stack_t before = program_signal_stack;
  bool in_use = sp - (uintptr_t)before.ss_sp - 1 < before.ss_size;
  if (in_use) before.ss_flags |= SS_ONSTACK;
  if (given && in_use) return -EPERM;
  if (given && given->ss_flags & SS_DISABLE) program_signal_stack = (stack_t){.ss_flags = SS_DISABLE};
  else if (given && given->ss_size < SMALLEST_STACK) return -ENOMEM;
  else if (given) program_signal_stack = (stack_t){given->ss_sp, given->ss_flags & ~SS_ONSTACK, given->ss_size};
  if (old) *old = before;
  return 0;
}

void signals_start(void) {
  lock_enrol(&lock, LOCK_ORDER);
  if (HAS_TRANSLATOR) saved_shadows_start();
  real_sigaction = (__typeof__(real_sigaction))real_function("sigaction");
  SignalAction inherited = {0}, libcs = {0};
  kernel_action(SIGSYS, NULL, &inherited);
  real_sigaction(SIGSYS, &(struct sigaction){0}, NULL);
  kernel_action(SIGSYS, &inherited, &libcs);
  libc_restorer = HAS_RESTORER ? libcs.restorer : NULL;
  has_started = true;
  FOR_EACH_BIT(bit, WATCHED_SIGNALS) {
    kernel_action((int)bit + 1, NULL, &inherited);
    install((int)bit + 1, &inherited);
  }
}

// ---- For native code: the MPI library, and at --level=calls the program ----

static int with_errno(long result) {
  if (result) errno = (int)-result;
  return result ? -1 : 0;
}

FOR_NATIVE_CODE_ONLY(sigaction);
EXPORT int sigaction(int signal, const struct sigaction *given, struct sigaction *old) {
  if (!real_sigaction) real_sigaction = (__typeof__(real_sigaction))real_function("sigaction");
  if (!has_started || process_is_vfork_child() || (signal >= __SIGRTMIN && signal < SIGRTMIN))
    return real_sigaction(signal, given, old);
  SignalAction wanted, before;
  if (given)
    wanted = (SignalAction){given->sa_sigaction, (unsigned)given->sa_flags | HAS_RESTORER, libc_restorer,
                            load_word(&given->sa_mask)};
  long result = signal_action_change(signal, given ? &wanted : NULL, &before);
  if (!result && old) {
    *old = (struct sigaction){
        .sa_sigaction = before.handler, .sa_flags = (int)before.flags, .sa_restorer = before.restorer};
    store_word(&old->sa_mask, before.mask);
  }
  return with_errno(result);
}

FOR_NATIVE_CODE_ONLY(signal);
EXPORT sighandler_t signal(int number, sighandler_t handler) {
  struct sigaction old;
  return sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, &old) ? SIG_ERR
                                                                                                     : old.sa_handler;
}

FOR_NATIVE_CODE_ONLY(sigaltstack);
EXPORT int sigaltstack(const stack_t *given, stack_t *old) {
  if (this_thread.translated) return with_errno(signal_stack_change(given, old, (uintptr_t)__builtin_frame_address(0)));
  return with_errno(RAW_SYSCALL(SYS_sigaltstack, given, old));
}
