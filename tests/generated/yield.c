// yield.c: preloaded into runs of Debian's MPICH, which polls UCX without ever yielding. With more ranks than
// processors each message would cost a time slice.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker) {
  static unsigned (*real)(void *);
  static _Thread_local unsigned idle;
  if (!real) real = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
  unsigned events = real(worker);
  if (!events && ++idle % 16 == 0) sched_yield();
  return events;
}
