// clock.h: carries the runtime's vector clocks between ranks. Any thread may call.
//
// Only a rank that has a window adds its threads' times. The others pass on what they hear. Once no rank has a window,
// the next barrier of the world ends that, and clocks again travel as no bytes at all.
//
// A rank's times run ahead of all that it learns, as Lamport's do. So the times of different ranks can be compared, and
// a floor can take the place of many entries: exactly after a barrier of the world, and otherwise once a clock has more
// than MOST_TIMESTAMPS, at the price of counting some old accesses of far ranks as ordered.
#pragma once
#include "runtime/api/api.h"
#include "runtime/api/clocks.h"

// What a clock notes of a rank, beside the times of its threads.
enum {
  NOTE_OBSERVED = THREAD_FIRST_NOTE, // the latest time of it that a lock or an atomic has passed on
  NOTE_FILES,                        // see file_clock.h
};

// ---- For messages and collectives ----

extern bool clock_travels; // false only while there is nothing to pass on
size_t clock_release_travelling(const void **bytes);
void clock_learn(const void *entries, size_t count); // at any alignment

// Call before sending. Returns the size of what must travel, whose bytes last until the thread's next release.
static inline size_t clock_release(const void **bytes) {
  *bytes = NULL;
  return UNLIKELY(__atomic_load_n(&clock_travels, __ATOMIC_RELAXED)) ? clock_release_travelling(bytes) : 0;
}

// Call once it has been received.
static inline void clock_acquire(const void *bytes, size_t size) {
  if (UNLIKELY(size)) clock_learn(bytes, size / sizeof(Timestamp));
}

// What a barrier of the world must know of its ranks, joined with or.
typedef enum { CLOCK_HAS_WINDOW = 1, CLOCK_IS_FORKED = 2 } ClockUse;
unsigned clock_use_travelling(void);
static inline unsigned clock_use(void) { return UNLIKELY(clock_travels) ? clock_use_travelling() : 0; }
void clock_forget(int64_t time); // no rank has a window, and no time that has been passed on exceeds this one

// ---- For windows ----

// `releasing` is called at the start of each clock_release. Another user of the clocks counts as a window, with NULL.
void clock_add_window(void (*releasing)(void));
void clock_remove_window(void); // before the collective that frees it

// Whether `later` may have seen the effect of an atomic update that its rank published with `published`.
static inline bool was_observed(Timestamp published, const VectorTime *later) {
  return published.time <= vector_clock_time(later->known, thread_id(thread_rank(published.thread), NOTE_OBSERVED));
}

// ---- For this folder ----

static inline Timestamp timestamp_at(const void *entries, size_t index) {
  Timestamp entry;
  __builtin_memcpy(&entry, (const char *)entries + index * sizeof entry, sizeof entry);
  return entry;
}
VectorClock *clock_bounded(VectorClock *clock); // takes over the reference
