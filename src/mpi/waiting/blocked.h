// blocked.h: this rank's waits that have lasted, and whether they leave it unable to act. All of it needs the lock.
#pragma once
#include "base/table.h"
#include "mpi/waiting/wait.h"

// A wait that has lasted, on its thread's stack.
typedef struct {
  Link link;
  Wait *wait;
  int thread;
} Sleeper;

void blocked_enter(Sleeper *sleeper, Wait *wait);
void blocked_leave(Sleeper *sleeper);
void blocked_release(Wait *wait);
const List *blocked_sleepers(void);
uint64_t blocked_changes(void); // how often any of the three has happened

void blocked_for_good(Call *finalize); // the rank will never communicate again; NULL once the channel is closed
bool blocked_is_finishing(void);
StackId blocked_finishing_at(void);

// A stretch of time in which the rank is blocked and does nothing that another rank could be waiting for.
// No two stretches of one rank have the same number.
typedef uint64_t Epoch;
enum { RUNNING = 0 };
Epoch blocked_epoch(void); // RUNNING if any thread may still call MPI

// Whether every thread of the program is a sleeper, or can only be woken by another of its threads.
bool threads_are_stalled(const List *sleepers);
