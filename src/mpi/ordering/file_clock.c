// The runtime asks for the time from inside a system call of the program.
#include "base/general_registers.h"

#include "mpi/core/counters.h"
#include "mpi/ordering/file_clock.h"
#include "runtime/api/files.h"

enum { AUDIENCES = 64 };

typedef struct {
  Link link;
  uint64_t serial;
  VectorClock *clock;
} Announcement;

typedef struct {
  Keyed by_rank;
  List announcements; // oldest first
} Sender;

FileClock file_clock;
ENROLLED_LOCK(lock, ORDER_MPI_TABLES)
static VectorClock *known;
static int64_t latest;   // of all times in it
static int64_t own_time; // of the accesses since the last release or acquire; 0 if there were none
static Table senders;    // under the channel's lock

static bool join(const Timestamp *entries, size_t count) {
  VectorClock *before = known;
  known = clock_bounded(vector_clock_join(before, entries, count));
  vector_clock_drop(before);
  if (known == before) return false;
  __atomic_store_n(&file_clock.version, file_clock.version + 1 ?: 1, __ATOMIC_RELAXED);
  return true;
}

static VectorTime time_of_access(void) {
  Timestamp own = {thread_id(world.rank, NOTE_FILES), 0};
  lock_acquire(&lock);
  if (!own_time) {
    own.time = own_time = ++latest;
    join(&own, 1);
  }
  own.time = own_time;
  VectorTime now = {vector_clock_hold(known), own};
  lock_release(&lock);
  return now;
}

void file_clock_start(void) {
  file_clock.told = NEW(uint32_t, world.size);
  if (world.size > 1) rs_follow_files(time_of_access);
}

VectorClock *file_clock_release(void) {
  lock_acquire(&lock);
  own_time = 0;
  VectorClock *clock = vector_clock_hold(known);
  lock_release(&lock);
  return clock;
}

void file_clock_learn(const Timestamp *entries, size_t count) {
  if (!file_clock.told) return;
  lock_acquire(&lock);
  if (join(entries, count)) own_time = 0;
  for (size_t i = 0; i < count; i++) latest = larger(latest, entries[i].time);
  lock_release(&lock);
}

// ---- Collectives ----

void file_clock_contribute(JoinedClock *joined, uint64_t audience) {
  static uint64_t told[AUDIENCES]; // hashes of an audience and a version
  uint64_t *slot = &told[audience % AUDIENCES];
  uint64_t news = hash_step(audience, __atomic_load_n(&file_clock.version, __ATOMIC_RELAXED));
  if (LIKELY(audience && __atomic_load_n(slot, __ATOMIC_RELAXED) == news)) return;
  __atomic_store_n(slot, news, __ATOMIC_RELAXED);
  COUNT(CLOCKS);
  VectorClock *clock = file_clock_release();
  joined_clock_add(joined, clock->entries, clock->count);
  vector_clock_drop(clock);
}

// ---- Messages ----

void file_clock_post(int to, uint64_t serial) {
  file_clock.told[to] = __atomic_load_n(&file_clock.version, __ATOMIC_RELAXED);
  COUNT(CLOCKS);
  VectorClock *clock = file_clock_release();
  const Range parts[] = {range_at(&serial, sizeof serial), range_at(clock->entries, clock->count * sizeof(Timestamp))};
  channel_post_parts(to, TOPIC_FILE_CLOCK, parts, COUNT_OF(parts));
  vector_clock_drop(clock);
}

void take_file_clock(int from, const void *bytes, size_t size) {
  const uint64_t *serial = bytes;
  Sender *sender = table_find(&senders, from, 0) ?: table_add_new(&senders, sizeof *sender, from, 0);
  Announcement *announcement = NEW(Announcement, 1);
  announcement->serial = *serial;
  announcement->clock = vector_clock_of(serial + 1, (size - sizeof *serial) / sizeof(Timestamp));
  list_append(&sender->announcements, &announcement->link);
  file_clock.unheard++;
}

// Messages may be received in another order than they were sent in, and each stands for all that were sent before it.
void file_clock_take_up(int from, uint64_t serial) {
  channel_lock();
  Sender *sender = table_find(&senders, from, 0);
  for (Announcement *first;
       sender && (first = (Announcement *)sender->announcements.first) && first->serial <= serial;) {
    file_clock_learn(first->clock->entries, first->clock->count);
    list_remove(&sender->announcements, &first->link);
    file_clock.unheard--;
    vector_clock_drop(first->clock);
    rs_private_free(first);
  }
  channel_unlock();
}

GENERAL_REGISTERS_END
