// Vector clocks as values.
#include "runtime/api/clocks.h"
#include <string.h>

typedef Timestamp UnalignedTimestamp __attribute__((aligned(1))); // inside a message

static VectorClock *clock_with_room(size_t count) {
  VectorClock *clock = rs_private_alloc(sizeof *clock + count * sizeof(Timestamp));
  clock->references = 1;
  return clock;
}

VectorClock *vector_clock_of(const void *entries, size_t count) {
  if (!count) return NULL;
  VectorClock *clock = clock_with_room(count);
  clock->count = (uint32_t)count;
  const UnalignedTimestamp *given = entries;
  for (size_t i = 0; i < count; i++) clock->entries[i] = given[i];
  return clock;
}

static bool is_covered_by(Timestamp entry, Timestamp root) {
  return thread_number(entry.thread) >= THREAD_FIRST_FORKED && thread_rank(entry.thread) == thread_rank(root.thread) &&
         entry.time <= root.time;
}

size_t timestamps_join(const void *a, size_t a_count, const void *b, size_t b_count, void *out) {
  const UnalignedTimestamp *x = a, *y = b;
  UnalignedTimestamp *joined = out;
  size_t count = 0;
  Timestamp root = {0};
  for (size_t i = 0, j = 0; i < a_count || j < b_count;) {
    Timestamp next = j == b_count || (i < a_count && x[i].thread <= y[j].thread) ? x[i++] : y[j++];
    if (j < b_count && y[j].thread == next.thread) next.time = larger(next.time, y[j++].time);
    CHECK(!count || joined[count - 1].thread < next.thread);
    if (thread_number(next.thread) == THREAD_ROOT) root = next;
    if (!is_covered_by(next, root)) joined[count++] = next;
  }
  return count;
}

VectorClock *vector_clock_join(VectorClock *clock, const void *entries, size_t count) {
  if (!clock) return vector_clock_of(entries, count);
  VectorClock *joined = clock_with_room(clock->count + count);
  joined->count = (uint32_t)timestamps_join(clock->entries, clock->count, entries, count, joined->entries);
  if (joined->count != clock->count || memcmp(joined->entries, clock->entries, clock->count * sizeof(Timestamp)) != 0)
    return joined;
  rs_private_free(joined);
  return vector_clock_hold(clock);
}
