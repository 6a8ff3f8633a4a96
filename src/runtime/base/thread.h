// thread.h: on whose behalf the current thread is running.
#pragma once
#include "runtime/base/base.h"

typedef struct {
  const char *mpi_call; // the MPI function that the program is in; NULL in its own code, callbacks included
  Site mpi_site;        // where that was called
  bool of_library;      // the MPI library started this thread
  bool in_device_call;  // mpi_call names a function of a device runtime
  bool in_reduction;    // a user's reduction op is running, and may touch owned buffers
  bool translated;      // the program's code runs from the code cache on this thread
  Range stack;          // empty if unknown
  // In a worker of a parallel region, the stack that opened the region. Its own stacks go on with that one.
  StackId region_callers;
  uint32_t team_place; // its OpenMP thread number plus one; 0 outside a region
} ThreadFacts;
extern THREAD_LOCAL ThreadFacts this_thread;

static inline bool library_is_running(void) { return this_thread.mpi_call || this_thread.of_library; }

// The interposed pthread_create calls these for threads that native code starts; the translator does for its own.
// this_thread.of_library is set first.
// A hook runs on the ending thread, to hand back its caches; the thread may still allocate afterwards.
void thread_began(Range stack);
// With 1 before a thread is started, and with -1 once it has begun or has failed to. It counts as running meanwhile.
void threads_expect(int more);
void thread_ending(void);
void thread_on_ending(void (*hook)(void)); // for start-up only
void threads_start(void);
void threads_forked(void); // only the calling thread lives on
