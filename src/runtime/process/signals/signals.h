// signals.h: the program's signals. The kernel delivers them to the runtime, which hands them on.
//
// On a translated thread a signal waits until the thread reaches the start of a trace, where the program's state is
// exact; meanwhile all others are blocked. Its frame is then built as the kernel would, and the handler runs checked.
// Inside an MPI call, which may never return, the frame is built at once, over the library's state.
#pragma once
#include "runtime/translator/translator.h"

typedef uint64_t SignalSet;
#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))
// The processor raises these. They are never really blocked on a translated thread, or a fault would kill unseen.
#define FAULT_SIGNALS \
  (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP))

static inline bool is_fault(const siginfo_t *info) {
  return SIGNAL_BIT(info->si_signo) & FAULT_SIGNALS && info->si_code > 0;
}
static inline bool is_own_abort(const siginfo_t *info) {
  return info->si_signo == SIGABRT && info->si_code == SI_TKILL;
}
static inline void change_signal_mask(int how, SignalSet set) {
  RAW_SYSCALL(SYS_rt_sigprocmask, how, &set, NULL, sizeof set);
}

// As the system call takes it.
typedef struct {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long flags;
  void (*restorer)(void);
  SignalSet mask;
} SignalAction;

// ---- actions.c: what the program has asked for ----

void signals_start(void);
// As the system calls, for translated code. Each returns the kernel's answer.
long signal_action_change(int signal, const SignalAction *given, SignalAction *old);
long signal_stack_change(const stack_t *given, stack_t *old, uintptr_t sp);
// The handler to run, if any; resets one that runs only once.
bool signal_take_action(int signal, SignalAction *action);
bool signal_has_default_action(int signal); // for those that are always intercepted
extern THREAD_LOCAL stack_t program_signal_stack;

// ---- blocked.c: FAULT_SIGNALS that the program believes to be blocked ----

extern THREAD_LOCAL SignalSet blocked_faults;
bool signal_waits_for_unblocking(const siginfo_t *info); // if so, it is noted
// For when blocked_faults has changed. Those that need wait no longer are sent again, and returned; they are left
// blocked in the kernel.
SignalSet signals_resend_unblocked(uintptr_t sp);

// ---- receive.c: the kernel's side ----

void signal_received(int signal, siginfo_t *info, void *context);
// Reports a signal that has no handler, and dies of it.
_Noreturn void signal_die(const siginfo_t *info, const ucontext_t *context);
// Reports the fault whose handler is still running, if there is one. For a process that is giving up.
void signals_report_unhandled(uintptr_t sp);
void signal_note_handled(const siginfo_t *info, const ucontext_t *context, uintptr_t frame); // NULL: it has returned
void signal_send_to_self(const siginfo_t *info);
void signal_hold_back(const siginfo_t *info, ucontext_t *context); // until the thread holds no lock

// ---- translated.c ----

void signal_receive_translated(siginfo_t *info, ucontext_t *context);
// Makes a system call unless a signal is waiting, or comes before the kernel has begun; then returns SYSCALL_NOT_MADE.
long syscall_unless_signalled(long number, const long arguments[6]);

typedef struct {
  bool waiting;
  bool in_native_code; // the registers that it finds are not the program's
  siginfo_t info;
  SignalSet mask; // before the others were blocked
  FaultDetails details;
} PendingSignal;
extern THREAD_LOCAL PendingSignal pending_signal;
void signal_raise_fault(int signal, int code, uintptr_t address); // from the dispatcher

// ---- status_signal.c ----

bool status_signal_taken(const siginfo_t *info, ucontext_t *context); // if so, the program is not to see it

// ---- saved_shadows.c: the shadows of the interrupted registers ----

void saved_shadows_start(void);
// `context` and `vectors` are the state in the frame. The ticket is 0 if no register is undefined.
uint64_t shadows_save(const ucontext_t *context, Range vectors, bool faulted);
// Does nothing if the handler has changed that state.
void shadows_restore(uint64_t ticket, const ucontext_t *context, Range vectors);

// ---- signal_frames.c: the program's side ----

void frames_learn_layout(const ucontext_t *kernels);
void signal_deliver(Registers *registers);
long signal_return(Registers *registers); // returns only SYSCALL_NOT_MADE
