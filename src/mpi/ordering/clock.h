// clock.h: carries the runtime's vector clocks between ranks. Any thread may call.
//
// Only a rank that has a window adds its own time. The others pass on what they hear. Once no rank has a window, the
// next collective that orders them all empties every clock, and clocks again travel as no bytes at all.
#pragma once
#include "runtime/api/api.h"
#include "runtime/api/clocks.h"

// ---- For messages and collectives ----

// Call before sending. Returns the size of what must travel, whose bytes last until the thread's next release.
size_t clock_release(const void **bytes);
void clock_acquire(const void *bytes, size_t size); // call once it has been received; size may be 0
// Writes the join of two such byte strings to `out`, which has room for both, and returns its size.
static inline size_t clock_join(const void *a, size_t a_size, const void *b, size_t b_size, void *out) {
  return timestamps_join(a, a_size / sizeof(Timestamp), b, b_size / sizeof(Timestamp), out) * sizeof(Timestamp);
}

// ---- For windows ----

// `releasing` is called at the start of each clock_release.
void clock_add_window(void (*releasing)(void));
void clock_remove_window(void);  // before the collective that frees it
void clock_forget_if_idle(void); // after a collective that ordered all ranks of the world

// What a clock notes of a rank, beside the times of its threads.
enum {
  NOTE_OBSERVED = THREAD_FIRST_NOTE, // the latest time of it that a lock or an atomic has passed on
  NOTE_IDLE,                         // when it freed its last window
};

// Whether `later` may have seen the effect of an atomic update that its rank published with `published`.
static inline bool was_observed(Timestamp published, const VectorTime *later) {
  return published.time <= vector_clock_time(later->known, thread_id(thread_rank(published.thread), NOTE_OBSERVED));
}
