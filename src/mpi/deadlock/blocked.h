// blocked.h: the threads of this rank whose waits have lasted, and whether they leave the rank unable to act.
// All of it needs the lock.
#pragma once
#include "base/table.h"
#include "mpi/deadlock/graph.h"
#include "mpi/deadlock/wait.h"

// It lies on the thread's own stack.
typedef struct {
  Link link;
  Wait *wait;
  int thread;
} BlockedThread;

void blocked_enter(BlockedThread *blocked, Wait *wait);
void blocked_leave(BlockedThread *blocked);
void blocked_release(Wait *wait); // ends its hold
const List *blocked_thread_list(void);
uint64_t blocked_changes(void); // how often a thread has entered, left or been released

void blocked_for_good(Call *finalize); // the rank will never communicate again; NULL once the channel is closed
bool blocked_is_finishing(void);
StackId blocked_finishing_at(void);

Generation blocked_generation(void); // RUNNING if any thread may still call MPI
