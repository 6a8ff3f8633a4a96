// blocked.h: this rank's waits that have lasted, and whether they leave it unable to act. All of it needs the lock.
#pragma once
#include "base/table.h"
#include "mpi/deadlock/wait.h"

// A wait that has lasted, on its thread's stack.
typedef struct {
  Link link;
  Wait *wait;
  int thread;
} BlockedThread;

void blocked_enter(BlockedThread *blocked, Wait *wait);
void blocked_leave(BlockedThread *blocked);
void blocked_release(Wait *wait);
const List *blocked_thread_list(void);
uint64_t blocked_changes(void); // how often any of the three has happened

void blocked_for_good(Call *finalize); // the rank will never communicate again; NULL once the channel is closed
bool blocked_is_finishing(void);
StackId blocked_finishing_at(void);

// A stretch of time in which the rank is blocked and does nothing that another rank could be waiting for.
// No two stretches of one rank have the same number.
typedef uint64_t Generation;
enum { RUNNING = 0 };
Generation blocked_generation(void); // RUNNING if any thread may still call MPI

// Whether every thread of the program is a blocked, or can only be woken by another of its threads.
bool threads_are_stalled(const List *blocked_threads);
