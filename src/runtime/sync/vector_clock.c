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

// By a floor's thread number.
typedef int64_t Floors[THREAD_FIRST_FORKED];

static void note_floors(Floors floors, const UnalignedTimestamp *entries, size_t count) {
  while (count-- && thread_rank(entries[count].thread) == EVERY_RANK) {
    int64_t *floor = &floors[thread_number(floor_of(entries[count].thread))];
    *floor = larger(*floor, entries[count].time);
  }
}

static bool is_under(const Floors floors, Timestamp entry) {
  int64_t floor = floors[thread_number(floor_of(entry.thread))];
  return floor && entry.time <= floor && thread_rank(entry.thread) != EVERY_RANK;
}

size_t timestamps_join(const void *a, size_t a_count, const void *b, size_t b_count, void *out) {
  const UnalignedTimestamp *x = a, *y = b;
  UnalignedTimestamp *joined = out;
  size_t count = 0;
  Timestamp root = {0};
  Floors floors = {0};
  note_floors(floors, x, a_count);
  note_floors(floors, y, b_count);
  for (size_t i = 0, j = 0; i < a_count || j < b_count;) {
    Timestamp next = j == b_count || (i < a_count && x[i].thread <= y[j].thread) ? x[i++] : y[j++];
    if (j < b_count && y[j].thread == next.thread) next.time = larger(next.time, y[j++].time);
    CHECK(!count || joined[count - 1].thread < next.thread);
    if (thread_number(next.thread) == THREAD_ROOT) root = next;
    if (!is_covered_by(next, root) && !is_under(floors, next)) joined[count++] = next;
  }
  return count;
}

// The least time that at most `most` entries exceed.
static int64_t time_of_cut(const Timestamp *entries, size_t count, size_t most) {
  int64_t low = INT64_MAX, high = 0;
  for (size_t i = 0; i < count; i++) low = smaller(low, entries[i].time), high = larger(high, entries[i].time);
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    size_t later = 0;
    for (size_t i = 0; i < count; i++) later += entries[i].time > middle;
    if (later > most) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Each kind of entry has a floor of its own, and a share of the room. Some room is left, so that cuts are rare.
size_t timestamps_bound(Timestamp *entries, size_t count) {
  enum { KEPT_OF_EACH = MOST_TIMESTAMPS / THREAD_FIRST_FORKED - 1 };
  if (count <= MOST_TIMESTAMPS) return count;
  Floors floors = {0};
  note_floors(floors, entries, count);
  Timestamp *same = NEW(Timestamp, count);
  for (unsigned number = 0; number < THREAD_FIRST_FORKED; number++) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
      if (floor_of(entries[i].thread) == thread_id(EVERY_RANK, number)) same[found++] = entries[i];
    if (found > KEPT_OF_EACH) floors[number] = larger(floors[number], time_of_cut(same, found, KEPT_OF_EACH));
  }
  rs_private_free(same);
  size_t kept = 0;
  for (size_t i = 0; i < count && thread_rank(entries[i].thread) != EVERY_RANK; i++)
    if (!is_under(floors, entries[i])) entries[kept++] = entries[i];
  for (unsigned number = 0; number < THREAD_FIRST_FORKED; number++)
    if (floors[number]) entries[kept++] = (Timestamp){thread_id(EVERY_RANK, number), floors[number]};
  return kept;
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
