#include "mpi/ordering/clock.h"
#include "mpi/core/counters.h"
#include "mpi/core/world.h"
#include <string.h>

static int window_count;
static bool has_clock; // false only while there is nothing to pass on
static void (*before_release)(void);
static VectorClock *forgotten; // messages that were on their way may bring it back
static THREAD_LOCAL VectorClock *last_released;
ENROLLED_LOCK(lock, ORDER_MPI_TABLES)

size_t clock_release(const void **bytes) {
  *bytes = NULL;
  if (LIKELY(!__atomic_load_n(&has_clock, __ATOMIC_RELAXED))) return 0;
  bool has_window = __atomic_load_n(&window_count, __ATOMIC_RELAXED);
  if (has_window) before_release();
  vector_clock_drop(last_released);
  last_released = has_window ? thread_release() : thread_time().known;
  if (!last_released) return 0;
  COUNT(CLOCKS);
  *bytes = last_released->entries;
  return last_released->count * sizeof(Timestamp);
}

// A rank's times serve only to judge its accesses to the windows that it had then.
static bool are_obsolete(const void *entries, size_t count, const VectorClock *notes) {
  for (size_t i = 0; i < count; i++) {
    Timestamp entry;
    memcpy(&entry, (const char *)entries + i * sizeof entry, sizeof entry);
    if (entry.time > vector_clock_time(notes, thread_id(thread_rank(entry.thread), NOTE_IDLE))) return false;
  }
  return true;
}

void clock_acquire(const void *bytes, size_t size) {
  if (LIKELY(!size)) return;
  CHECK(size % sizeof(Timestamp) == 0);
  size_t count = size / sizeof(Timestamp);
  if (__atomic_load_n(&window_count, __ATOMIC_RELAXED)) {
    thread_acquire(bytes, count);
    return;
  }
  lock_acquire(&lock);
  if (!are_obsolete(bytes, count, forgotten)) {
    thread_acquire(bytes, count);
    has_clock = true;
  }
  lock_release(&lock);
}

void clock_add_window(void (*releasing)(void)) {
  clocks_start(world.rank);
  lock_acquire(&lock);
  before_release = releasing;
  __atomic_add_fetch(&window_count, 1, __ATOMIC_RELEASE);
  has_clock = true;
  thread_tick();
  lock_release(&lock);
}

void clock_remove_window(void) {
  lock_acquire(&lock);
  CHECK(window_count > 0);
  if (__atomic_sub_fetch(&window_count, 1, __ATOMIC_RELAXED) == 0) {
    thread_tick();
    thread_acquire(&(Timestamp){thread_id(world.rank, NOTE_IDLE), thread_tick().time}, 1);
  }
  lock_release(&lock);
  clocks_stop();
}

void clock_forget_if_idle(void) {
  if (LIKELY(!__atomic_load_n(&has_clock, __ATOMIC_RELAXED)) || __atomic_load_n(&window_count, __ATOMIC_RELAXED))
    return;
  lock_acquire(&lock);
  VectorClock *known = thread_time().known;
  if (known && !window_count && are_obsolete(known->entries, known->count, known) && thread_forget(known)) {
    VectorClock *before = forgotten;
    forgotten = vector_clock_join(before, known->entries, known->count);
    vector_clock_drop(before);
    has_clock = false;
  }
  lock_release(&lock);
  vector_clock_drop(known);
}
