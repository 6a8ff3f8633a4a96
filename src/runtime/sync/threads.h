// threads.h: the logical threads of this process, and the objects through which they synchronise.
// A thread of the operating system runs on the root thread unless it has switched to another, inside a region.
#pragma once
#include "base/table.h"
#include "runtime/api/clocks.h"

typedef struct LogicalThread LogicalThread;

void logical_threads_set_rank(int rank);

// Between these two, threads run on what they switch to. If one that has not switched takes part meanwhile, its
// synchronisation with the others cannot be seen, so all of them run on the root until the outermost region ends.
void parallel_region_begin(void);
void parallel_region_end(void);

// A thread that starts from `parent`, which thread_release gave.
LogicalThread *thread_fork(VectorClock *parent);
void thread_end(LogicalThread *thread); // its number is used again, by a thread whose parent knows of this end
LogicalThread *thread_switch(LogicalThread *thread); // NULL is the root; returns the one before
unsigned thread_event_count(void);                   // how often the calling thread has used its clock

// Lets `to` know all that `from` does, and leaves the caller on `to`.
void thread_hand_over(LogicalThread *from, LogicalThread *to);

// A lock, a barrier or the like: what an acquire learns from all releases so far. Zeroed, it knows nothing.
typedef struct {
  VectorClock *released;
} SyncObject;
void sync_release(SyncObject *object);
void sync_acquire(SyncObject *object);
void sync_destroy(SyncObject *object);

// Likewise for the program's own object at an address. These are forgotten when the outermost region ends.
void sync_release_at(uintptr_t address);
void sync_acquire_at(uintptr_t address);
