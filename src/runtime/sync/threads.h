// threads.h: the logical threads of this process, as the MPI layer sees them.
// A thread of the operating system runs on the root thread unless it has switched to another, inside a region.
#pragma once
#include "base/table.h"
#include "runtime/api/clocks.h"

typedef struct LogicalThread LogicalThread;

bool clocks_are_read(void); // between clocks_start and clocks_stop

// Between these two, threads run on what they switch to. If one that has not switched takes part meanwhile, its
// synchronisation with the others cannot be seen, so all of them run on the root until the outermost region ends.
void parallel_region_begin(void);
void parallel_region_end(void);
extern int open_regions;

// A thread that starts from `parent`, which thread_release gave.
LogicalThread *thread_fork(VectorClock *parent);
void thread_end(LogicalThread *thread); // its number is used again, by a thread whose parent knows of this end
LogicalThread *thread_switch(LogicalThread *thread); // NULL is the root; returns the one before
extern THREAD_LOCAL LogicalThread *switched_to;

// Lets `to` know all that `from` does, and leaves the caller on `to`.
void thread_hand_over(LogicalThread *from, LogicalThread *to);

// On the clock of a lock, a barrier or the like, which starts as NULL.
void thread_release_into(VectorClock **released);
void thread_acquire_from(VectorClock *const *released);
void thread_learn_from(LogicalThread *other); // all that it has done so far
