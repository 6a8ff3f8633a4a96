// wakeups.h: asks the kernel whether anything inside this process, other than MPI, could make the rank go on.
#pragma once
#include "base/table.h"
#include "mpi/transport/time.h"

// Whether every thread of the program is one of `blocked_threads`, or can only be woken by another of its threads.
// `handler_can_wake`: a signal handler could also make one of the blocked threads go on.
bool threads_are_stalled(const List *blocked_threads, bool handler_can_wake);

// Both are about signals for which the program has a handler.
bool timer_fires_within(Time time);
bool signal_handler_may_run(void); // at any time, without the user's doing
