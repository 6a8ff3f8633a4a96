// The way into the MPI library and out of it.
#include "runtime/base/thread.h"
#include "runtime/shadow/reclaim.h"

bool rs_library_enter(const char *call, const Site *site) {
  if (library_is_running()) return false;
  shadow_reclaim();
  this_thread.mpi_site = *site;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  this_thread.mpi_call = call;
  return true;
}

void rs_library_leave(void) { this_thread.mpi_call = NULL; }
