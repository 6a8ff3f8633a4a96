#include "mpi/ordering/clock.h"
#include "mpi/core/counters.h"
#include "mpi/core/world.h"
#include "mpi/ordering/flags.h"

bool clock_travels;
static int window_count;
static void (*before_release)(void);
static int64_t forgotten; // messages that were on their way may bring back times up to this one
static THREAD_LOCAL VectorClock *last_released;
ENROLLED_LOCK(lock, ORDER_MPI_TABLES)

static bool has_window(void) { return __atomic_load_n(&window_count, __ATOMIC_RELAXED); }

static int64_t latest_of(const void *entries, size_t count) {
  int64_t latest = 0;
  for (size_t i = 0; i < count; i++) latest = larger(latest, timestamp_at(entries, i).time);
  return latest;
}

VectorClock *clock_bounded(VectorClock *clock) {
  if (LIKELY(!clock || clock->count <= MOST_TIMESTAMPS)) return clock;
  VectorClock *bounded = vector_clock_of(clock->entries, clock->count);
  bounded->count = (uint32_t)timestamps_bound(bounded->entries, bounded->count);
  vector_clock_drop(clock);
  return bounded;
}

size_t clock_release_travelling(const void **bytes) {
  bool adds_time = has_window();
  if (adds_time && before_release) before_release();
  vector_clock_drop(last_released);
  last_released = adds_time ? thread_release() : thread_time().known;
  if (!last_released) return 0;
  if (UNLIKELY(last_released->count > MOST_TIMESTAMPS)) {
    last_released = clock_bounded(last_released);
    thread_acquire_clock(last_released); // its floors shorten the thread's own clock too
  }
  COUNT(CLOCKS);
  *bytes = last_released->entries;
  return last_released->count * sizeof(Timestamp);
}

void clock_learn(const void *entries, size_t count) {
  int64_t latest = latest_of(entries, count);
  clocks_advance(latest);
  if (UNLIKELY(flags.shown)) flags_raise(&flags.shown->heard, latest);
  if (has_window()) {
    thread_acquire(entries, count);
    return;
  }
  lock_acquire(&lock);
  if (latest > forgotten) {
    thread_acquire(entries, count);
    clock_travels = true;
  }
  lock_release(&lock);
}

unsigned clock_use_travelling(void) {
  return (has_window() ? CLOCK_HAS_WINDOW : 0) | (world.concurrent || threads_are_forked() ? CLOCK_IS_FORKED : 0);
}

// Another thread may have made a window since the barrier, or have heard of one.
void clock_forget(int64_t time) {
  clocks_advance(time);
  lock_acquire(&lock);
  VectorClock *known = thread_time().known;
  forgotten = larger(forgotten, time);
  if (!window_count && !threads_are_forked() && (!known || latest_of(known->entries, known->count) <= forgotten))
    clock_travels = false;
  lock_release(&lock);
  vector_clock_drop(known);
}

void clock_add_window(void (*releasing)(void)) {
  clocks_start(world.rank);
  lock_acquire(&lock);
  if (releasing) before_release = releasing;
  __atomic_add_fetch(&window_count, 1, __ATOMIC_RELEASE);
  clock_travels = true;
  thread_tick();
  lock_release(&lock);
}

// The collective that frees the last window must still bring this rank's time.
void clock_remove_window(void) {
  lock_acquire(&lock);
  CHECK(window_count > 0);
  if (__atomic_sub_fetch(&window_count, 1, __ATOMIC_RELAXED) == 0) {
    VectorClock *last = thread_release();
    thread_acquire_clock(last);
    vector_clock_drop(last);
  }
  lock_release(&lock);
  clocks_stop();
}
