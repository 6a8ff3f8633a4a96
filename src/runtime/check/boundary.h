// boundary.h: the way into the MPI library and out of it.
#pragma once
#include "runtime/base/thread.h"
#include "runtime/shadow/reclaim.h"

// As rs_library_enter.
INLINE bool library_enter(const char *call, uintptr_t pc, uintptr_t sp, uintptr_t bp) {
  if (library_is_running()) return false;
  this_thread.mpi_site = (Site){pc, sp, bp, false};
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  this_thread.mpi_call = call;
  shadow_reclaim();
  return true;
}
