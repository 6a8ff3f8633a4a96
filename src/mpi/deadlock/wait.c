#include "mpi/deadlock/wait.h"
#include "mpi/core/events.h"
#include "mpi/deadlock/blocked.h"
#include "mpi/deadlock/budget.h"
#include "mpi/deadlock/deadlock.h"
#include "mpi/deadlock/polling_loop.h"
#include "mpi/deadlock/skipped.h"
#include "mpi/transport/connection.h"
#include "mpi/transport/node.h"
#include "runtime/api/status.h"
#include <sched.h>

// A wait spins for a few microseconds, which is all that most need. After that it yields at every turn if the rank
// that it waits for may want this very core. Otherwise it keeps the core for a while: on a busy machine, a yield
// hands some other job a whole time slice.
enum { SPINS = 64, SPINS_PER_NUDGE = 8, TESTS_PER_YIELD = 128 };
#define TIME_TO_KEEP_CORE (250 * MICROSECOND)
#define LASTING (2 * MILLISECOND)
#define TIME_BETWEEN_EVENTS (200 * MILLISECOND)
#define TIME_TO_ARRIVE (100 * MILLISECOND)

static int duplications;

void wait_count_duplications(int more) { __atomic_add_fetch(&duplications, more, __ATOMIC_RELAXED); }
bool wait_has_duplications(void) { return __atomic_load_n(&duplications, __ATOMIC_RELAXED); }

// Open MPI 4 hangs if pending duplications get ahead on some ranks just before a call that makes a communicator.
// Natively nothing would move them there, so they are moved only if the others seem to be waiting for that.
static bool may_nudge(const Wait *wait, Time waited) {
  return !wait_has_duplications() || waited > TIME_TO_ARRIVE || !has_arg(wait->call, ARG_newcomm);
}

static void keep_others_going(const Wait *wait, Time waited) {
  if (may_nudge(wait, waited)) connection_nudge();
  on_idle();
}

static Progress take_turn(Wait *wait) {
  for (int i = 0; i < wait->pauses; i++) spin_pause();
  channel_serve();
  return wait->poll(wait);
}

static bool has_ended(const Wait *wait, Progress progress) {
  return progress == PROGRESS_OVER || (progress == PROGRESS_HELD && __atomic_load_n(&wait->released, __ATOMIC_ACQUIRE));
}

static Progress wait_long(Wait *wait) {
  BlockedThread blocked = {0};
  Time began = time_now(), last = began, held = 0, next_event = began + TIME_BETWEEN_EVENTS;
  bool expired = false;
  Progress progress;
  while (progress = take_turn(wait), !has_ended(wait, progress)) {
    Time now = time_now();
    if (progress == PROGRESS_HELD) held += now - last;
    last = now;
    if (now - began >= LASTING) {
      channel_lock();
      if (!blocked.wait) blocked_enter(&blocked, wait);
      if (held && !wait->released && (expired = held >= budget_hold_limit(wait))) blocked_release(wait);
      skipped_watch(now);
      if (rs_status_wants_waits()) edges_post_status(wait);
      if (now >= next_event && !deadlock_is_being_reported()) {
        on_long_wait(now, now - began);
        next_event = now + TIME_BETWEEN_EVENTS;
      }
      channel_unlock();
      deadlock_watch(wait, now);
    }
    keep_others_going(wait, now - began);
    if (node_core_is_shared(now) || now - began >= TIME_TO_KEEP_CORE) sched_yield();
  }
  channel_lock();
  if (blocked.wait) blocked_leave(&blocked);
  if (held) budget_spend(wait, held, expired);
  channel_unlock();
  return progress;
}

bool wait_for(Wait *wait) {
  for (int spin = 1; spin <= SPINS; spin++) {
    Progress progress = take_turn(wait);
    if (has_ended(wait, progress)) return progress == PROGRESS_OVER;
    if (spin % SPINS_PER_NUDGE == 0) keep_others_going(wait, 0);
    spin_pause();
  }
  return wait_long(wait) == PROGRESS_OVER;
}

void wait_tested(bool found) {
  static THREAD_LOCAL uint64_t failures; // in a row
  channel_serve();
  on_idle();
  if (found) {
    failures = 0;
    if (UNLIKELY(polling_loop_is_traced)) polling_loop_end_trace();
    return;
  }
  // The first powers of two are for loops that sleep between their tests.
  failures++;
  if (failures == 1 || (failures % TESTS_PER_YIELD && failures & (failures - 1))) return;
  Time now = time_now();
  polling_loop_consider(now, failures == 2);
  if (failures < TESTS_PER_YIELD) return;
  // A program that computes between its tests must not give its core away each time.
  static THREAD_LOCAL Time last;
  if (node_core_is_shared(now) && now - last < TESTS_PER_YIELD * MICROSECOND) sched_yield();
  last = time_now();
}
