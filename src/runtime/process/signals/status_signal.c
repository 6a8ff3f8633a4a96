// status_signal.c: the signal by which the supervisor asks a running thread where it is. The program never sees it.
#include "runtime/base/status.h"
#include "runtime/base/thread.h"
#include "runtime/process/signals/signals.h"

bool status_signal_taken(const siginfo_t *info, ucontext_t *context) {
  if (info->si_signo != STATUS_SIGNAL) return false;
  bool is_ours = info->si_code == SI_QUEUE && info->si_value.sival_int == STATUS_SIGNAL_VALUE;
  if (!is_ours && !signal_has_default_action(STATUS_SIGNAL)) return false;
  status_note_question();
  // It is sent only to a thread that runs, but that may have gone to sleep in the moment since.
  if (this_thread.translated && !this_thread.mpi_call) {
    dirty_add(SLOT(SLOT_SIGNAL_PENDING)); // and syscalls_perform makes an interrupted call again
  } else {
    Site site = site_of_context(context);
    status_answer(&site);
    context_repeat_interrupted_syscall(context);
  }
  return true;
}
