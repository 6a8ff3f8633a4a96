// clocks.h: happens-before between threads, as sparse vector clocks. Any thread may call, from any instruction.
// What is unknown errs towards "ordered": that can hide a race, but never invent one.
//
// A logical thread is a sequence of events in program order, and a segment is its part between two ticks. A process
// runs on its root thread, except inside OpenMP regions. All its threads take their times from one counter, so a
// timestamp of the root stands for every thread of the process up to that time, and a clock needs one entry for it.
#pragma once
#include "base/lock.h"

// ---- Values ----

typedef uint32_t ThreadId; // the process's rank, and the thread's number in it
enum { THREAD_NUMBER_BITS = 12, THREAD_RANK_BITS = 32 - THREAD_NUMBER_BITS };
enum {
  THREAD_ROOT,
  THREAD_FIRST_NOTE, // no thread has these numbers: a layer may keep times of its own under them
  THREAD_FIRST_FORKED = 4,
};
INLINE ThreadId thread_id(int rank, unsigned number) { return (ThreadId)rank << THREAD_NUMBER_BITS | number; }
INLINE int thread_rank(uint64_t thread) { return (int)(thread >> THREAD_NUMBER_BITS); }
INLINE unsigned thread_number(uint64_t thread) { return thread % (1 << THREAD_NUMBER_BITS); }

// A floor is an entry of this rank. It stands for the threads of every rank, or for one of their notes, up to its time.
enum { EVERY_RANK = (1 << THREAD_RANK_BITS) - 1 };
INLINE ThreadId floor_of(uint64_t thread) {
  return thread_id(EVERY_RANK, thread_number(thread) < THREAD_FIRST_FORKED ? thread_number(thread) : THREAD_ROOT);
}

// Names a segment. Time 0 is none.
typedef struct {
  uint64_t thread; // a ThreadId
  int64_t time;
} Timestamp;

// The latest segment known of each thread that has been heard from, by ascending thread. It is shared, and never
// changes. NULL knows nothing.
typedef struct {
  int64_t references;
  uint32_t count;
  Timestamp entries[];
} VectorClock;

// A point in a thread's run. Its own entry is kept apart, so that a tick copies no clock.
typedef struct {
  VectorClock *known;
  Timestamp own;
} VectorTime;

VectorClock *vector_clock_of(const void *entries, size_t count) SHARED(vector_clock_of);
// Both joins take entries at any alignment. This one returns a new reference, to `clock` itself if it knew them all.
VectorClock *vector_clock_join(VectorClock *clock, const void *entries, size_t count) SHARED(vector_clock_join);
// `out` has room for both. Returns its count.
size_t timestamps_join(const void *a, size_t a_count, const void *b, size_t b_count, void *out) SHARED(timestamps_join);
// Leaves at most MOST_TIMESTAMPS, by raising floors over the oldest. Returns their count.
enum { MOST_TIMESTAMPS = 128 };
size_t timestamps_bound(Timestamp *entries, size_t count) SHARED(timestamps_bound);

INLINE VectorClock *vector_clock_hold(VectorClock *clock) {
  if (clock) program_add(&clock->references, 1);
  return clock;
}

INLINE void vector_clock_drop(VectorClock *clock) {
  if (clock && program_add(&clock->references, -1) == 0) rs_private_free(clock);
}

static inline int64_t timestamps_find(const Timestamp *entries, size_t count, uint64_t thread) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = (low + high) / 2;
    if (entries[middle].thread == thread) return entries[middle].time;
    if (entries[middle].thread < thread) low = middle + 1;
    else high = middle;
  }
  return 0;
}

static inline int64_t vector_clock_time(const VectorClock *clock, uint64_t thread) {
  if (!clock) return 0;
  return timestamps_find(clock->entries, clock->count, thread)
             ?: timestamps_find(clock->entries, clock->count, floor_of(thread));
}

static inline bool happens_before(Timestamp segment, const VectorTime *later) {
  ThreadId root = thread_id(thread_rank(segment.thread), THREAD_ROOT);
  if (later->own.thread == segment.thread || later->own.thread == root) return segment.time < later->own.time;
  return segment.time <= vector_clock_time(later->known, root) ||
         (segment.thread != root && segment.time <= vector_clock_time(later->known, segment.thread));
}

INLINE bool in_same_segment(const VectorTime *a, const VectorTime *b) {
  return a->own.time == b->own.time && a->own.thread == b->own.thread && a->known == b->known;
}

// ---- The calling thread ----

// While any client needs it, OpenMP's synchronisation is followed. Call clocks_start from a function call only.
void clocks_start(int rank) SHARED(clocks_start);
void clocks_stop(void) SHARED(clocks_stop);
bool threads_are_forked(void) SHARED(threads_are_forked); // an OpenMP region is open

VectorTime thread_time(void) SHARED(thread_time); // holds `known`
// For comparing only: it holds nothing.
VectorTime thread_peek_time(void) SHARED(thread_peek_time);
Timestamp thread_tick(void) SHARED(thread_tick); // ends the present segment, and returns it
// Ticks. Returns a reference to all that the thread knows, the ended segment included.
VectorClock *thread_release(void) SHARED(thread_release);
void thread_acquire(const void *entries, size_t count) SHARED(thread_acquire);
// Makes the process's later times greater than `time`, so that no floor which has been raised to it covers them.
void clocks_advance(int64_t time) SHARED(clocks_advance);

static inline void thread_acquire_clock(const VectorClock *clock) {
  if (clock) thread_acquire(clock->entries, clock->count);
}
