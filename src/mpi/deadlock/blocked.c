#include "mpi/deadlock/blocked.h"
#include "mpi/transport/connection.h"
#include "mpi/transport/time.h"
#include <unistd.h>

#define TIME_FOR_STRAY_THREADS SECOND

static List blocked_threads;
static uint64_t changes = 1, found_stalled_at;
static Time changed_at;
static bool finishing;
static StackId finishing_at;

void blocked_enter(BlockedThread *blocked, Wait *wait) {
  blocked->wait = wait;
  call_stack(wait->call); // only its own thread can take it
  blocked->thread = gettid();
  list_append(&blocked_threads, &blocked->link);
  changed_at = time_now();
  changes++;
}

void blocked_leave(BlockedThread *blocked) {
  list_remove(&blocked_threads, &blocked->link);
  changes++;
}

void blocked_release(Wait *wait) {
  __atomic_store_n(&wait->released, true, __ATOMIC_RELAXED);
  changes++;
}

const List *blocked_thread_list(void) { return &blocked_threads; }
uint64_t blocked_changes(void) { return changes; }

void blocked_for_good(Call *finalize) {
  finishing = finalize != NULL;
  if (finalize) finishing_at = call_stack(finalize);
}

StackId blocked_finishing_at(void) { return finishing_at; }
bool blocked_is_finishing(void) { return finishing; }

// Below MPI_THREAD_MULTIPLE no other thread may call MPI until the blocked wakes. One that does so all the same gets a
// moment, so that the finding is about the thread level.
static bool is_stalled(void) {
  if (!blocked_threads.first) return false;
  if (found_stalled_at == changes) return true;
  bool others_are_barred = !world.concurrent && time_now() - changed_at > TIME_FOR_STRAY_THREADS;
  if (!others_are_barred && !threads_are_stalled(&blocked_threads)) return false;
  found_stalled_at = changes;
  return true;
}

Generation blocked_generation(void) {
  if (finishing) return UINT64_MAX;
  return is_stalled() ? changes + channel_unblocking_posts() : RUNNING;
}
