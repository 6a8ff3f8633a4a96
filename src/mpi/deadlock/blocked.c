#include "mpi/deadlock/blocked.h"
#include "mpi/deadlock/wakeups.h"
#include "mpi/transport/connection.h"
#include "mpi/transport/time.h"
#include <unistd.h>

// Another thread below MPI_THREAD_MULTIPLE, and a signal handler, must not call MPI, so they cannot end a blocking
// call. They get a while all the same: one that does call MPI, or ends the process, then has its native effect.
#define TIME_FOR_STRAY_THREADS SECOND
#define TIME_FOR_TIMERS (10 * SECOND)

static List blocked_threads;
static uint64_t changes = 1, found_stalled_at;
static Time changed_at;
static bool finishing;
static StackId finishing_at;

void blocked_enter(BlockedThread *blocked, Wait *wait) {
  CHECK(!blocked->wait);
  blocked->wait = wait;
  call_stack(wait->call); // only its own thread can take it
  blocked->thread = (int)RAW_SYSCALL(SYS_gettid);
  list_append(&blocked_threads, &blocked->link);
  changed_at = time_now();
  changes++;
}

void blocked_leave(BlockedThread *blocked) {
  CHECK(blocked->wait && blocked_threads.first);
  list_remove(&blocked_threads, &blocked->link);
  changes++;
}

void blocked_release(Wait *wait) {
  __atomic_store_n(&wait->released, true, __ATOMIC_RELEASE);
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

static bool any_thread_polls(void) {
  for (const Link *link = blocked_threads.first; link; link = link->later)
    if (RECORD_OF(link, BlockedThread, link)->wait->is_polling_loop) return true;
  return false;
}

// Once that is so, it stays so until one of the blocked threads wakes.
static bool is_stalled(void) {
  if (!blocked_threads.first) return false;
  if (found_stalled_at == changes) return true;
  Time waited = time_now() - changed_at;
  bool polls = any_thread_polls();
  if (waited < TIME_FOR_TIMERS && timer_fires_within(TIME_FOR_TIMERS - waited)) return false;
  bool others_matter = world.concurrent || polls || waited < TIME_FOR_STRAY_THREADS;
  if (others_matter && !threads_are_stalled(&blocked_threads, polls)) return false;
  found_stalled_at = changes;
  return true;
}

Generation blocked_generation(void) {
  if (finishing) return FINISHED;
  return is_stalled() ? changes + channel_unblocking_posts() : RUNNING;
}
