#include "mpi/ordering/file_clock.h"
#include <string.h>

void joined_clock_add(JoinedClock *clock, const void *entries, size_t count) {
  Timestamp joined[2 * MOST_TIMESTAMPS];
  CHECK(count <= MOST_TIMESTAMPS);
  count = timestamps_join(joined_clock_entries(clock), clock->count, entries, count, joined);
  clock->count = timestamps_bound(joined, count);
  if (!clock->many && clock->count > COUNT_OF(clock->few)) clock->many = NEW(Timestamp, MOST_TIMESTAMPS);
  memcpy(clock->many ?: clock->few, joined, clock->count * sizeof *joined);
}

typedef struct {
  Timestamp entries[MOST_TIMESTAMPS];
  size_t count;
  int64_t latest;
} Part;

// All ranks find the same latest time, and go on beyond it. So whatever has a time up to it came before the barrier.
static void raise_floor(Part *part, unsigned number) {
  Timestamp floor = {thread_id(EVERY_RANK, number), part->latest}, raised[MOST_TIMESTAMPS + 1];
  part->count = timestamps_bound(raised, timestamps_join(part->entries, part->count, &floor, 1, raised));
  memcpy(part->entries, raised, part->count * sizeof *raised);
}

void joined_clock_acquire(const JoinedClock *clock, bool is_barrier, unsigned use) {
  Part threads, files;
  threads.count = files.count = 0;
  threads.latest = files.latest = 0;
  for (const Timestamp *entry = joined_clock_entries(clock), *end = entry + clock->count; entry < end; entry++) {
    Part *part = thread_number(entry->thread) == NOTE_FILES ? &files : &threads;
    part->entries[part->count++] = *entry;
    part->latest = larger(part->latest, entry->time);
  }
  if (files.count) {
    if (is_barrier) raise_floor(&files, NOTE_FILES);
    file_clock_learn(files.entries, files.count);
  }
  if (!threads.count) return;
  if (is_barrier && !(use & CLOCK_HAS_WINDOW)) {
    clock_forget(threads.latest);
    return;
  }
  if (is_barrier && !(use & CLOCK_IS_FORKED)) raise_floor(&threads, THREAD_ROOT);
  clock_learn(threads.entries, threads.count);
}
