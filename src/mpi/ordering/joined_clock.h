// joined_clock.h: the clock that a collective gathers from its ranks. Zeroed, it is empty. The caller does the locking.
#pragma once
#include "mpi/ordering/clock.h"

typedef struct {
  size_t count;
  Timestamp *many; // NULL while the entries are few
  Timestamp few[4];
} JoinedClock;

void joined_clock_add(JoinedClock *clock, const void *entries, size_t count);
// `is_barrier`: it has ordered every rank of the world after all, and `use` is the ClockUse of them all.
void joined_clock_acquire(const JoinedClock *clock, bool is_barrier, unsigned use);

static inline const Timestamp *joined_clock_entries(const JoinedClock *clock) { return clock->many ?: clock->few; }
static inline Range joined_clock_bytes(const JoinedClock *clock) {
  return range_at(joined_clock_entries(clock), clock->count * sizeof(Timestamp));
}
static inline void joined_clock_free(JoinedClock *clock) {
  if (clock->many) rs_private_free(clock->many);
}
