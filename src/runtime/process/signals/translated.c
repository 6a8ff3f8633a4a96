// translated.c: receives a signal on a translated thread, where it mostly waits for the start of a trace.
#include "runtime/base/thread.h"
#include "runtime/process/signals/signals.h"

#pragma GCC visibility push(hidden)
extern const char syscall_about_to_begin[], syscall_not_made[];
#pragma GCC visibility pop

THREAD_LOCAL PendingSignal pending_signal;
static THREAD_LOCAL volatile bool raising_fault; // the dispatcher is sending what is a fault only to the program

// A fault that meets a waiting signal is dropped: it comes again when the instruction does.
static void make_pending(const siginfo_t *info, ucontext_t *context) {
  if (!pending_signal.waiting)
    pending_signal =
        (PendingSignal){true, false, *info, load_word(&context->uc_sigmask), context_fault_details(context)};
  frames_learn_layout(context);
  store_word(&context->uc_sigmask, ~FAULT_SIGNALS);
  dirty_add(SLOT(SLOT_SIGNAL_PENDING));
}

void signal_raise_fault(int signal, int code, uintptr_t address) {
  siginfo_t info = {.si_signo = signal, .si_code = code};
  info.si_addr = (void *)address;
  raising_fault = true;
  signal_send_to_self(&info);
  raising_fault = false;
}

// Native code cannot be asked to stop, so its state is put in the frame in place of the program's.
static void deliver_over_native_code(siginfo_t *info, ucontext_t *context) {
  make_pending(info, context);
  pending_signal.in_native_code = true;
  translator_interrupt_native(context);
}

static void receive_fault(siginfo_t *info, ucontext_t *context) {
  FaultOrigin origin = translator_recover(info, context);
  if (origin == FAULT_HANDLED) return;
  if (origin == FAULT_OF_PROGRAM) {
    make_pending(info, context);
    translator_resume(context);
    return;
  }
  CHECK_AT(*context_pc(context), !translator_is_running(context));
  if (locks_held) signal_die(info, context);
  deliver_over_native_code(info, context);
}

void signal_receive_translated(siginfo_t *info, ucontext_t *context) {
  uintptr_t *pc = context_pc(context);
  bool cannot_wait = !translator_is_running(context) && (cpu.library_sp || is_own_abort(info));
  if (is_fault(info) && !raising_fault) receive_fault(info, context);
  else if (cannot_wait && locks_held && !is_own_abort(info)) signal_hold_back(info, context);
  else if (cannot_wait) deliver_over_native_code(info, context);
  else make_pending(info, context);
  if (*pc >= (uintptr_t)syscall_unless_signalled && *pc <= (uintptr_t)syscall_about_to_begin)
    *pc = (uintptr_t)syscall_not_made;
}
