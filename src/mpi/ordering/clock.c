#include "mpi/core/vector_free.h"
#include "mpi/ordering/strands.h"
#include <string.h>

static struct {
  Lock lock;
  bool running;  // this rank has made a window
  bool informed; // it runs, or has something to pass on from ranks that do
  int rank, regions;
  bool entangled; // a thread outside the open regions took part, with synchronisation that cannot be seen
  int64_t time;
  unsigned forks;
  Moment strands[STRAND_COUNT];
  void (*releasing)(void);
} own;

static THREAD_LOCAL Strand thread_strand;
static THREAD_LOCAL unsigned thread_uses;
static THREAD_LOCAL Clock *last_released;

static Stamp stamp_of(int rank, Strand strand, int64_t time) {
  return ((Stamp)rank << STAMP_STRAND_BITS | strand) << STAMP_TIME_BITS | (Stamp)time;
}

static Strand strand_of(Stamp stamp) { return stamp_strand(stamp) % STRAND_COUNT; }

// ---- Clocks as values ----

static Clock *clock_with_room(size_t count) {
  Clock *clock = rs_private_alloc(sizeof *clock + count * sizeof(Stamp));
  clock->references = 1;
  return clock;
}

Clock *clock_of(const void *stamps, size_t count) {
  if (!count) return NULL;
  Clock *clock = clock_with_room(count);
  clock->count = (uint32_t)count;
  memcpy(clock->stamps, stamps, count * sizeof(Stamp));
  return clock;
}

Clock *clock_hold(Clock *clock) {
  if (clock) __atomic_add_fetch(&clock->references, 1, __ATOMIC_RELAXED);
  return clock;
}

void clock_drop(Clock *clock) {
  if (clock && __atomic_sub_fetch(&clock->references, 1, __ATOMIC_ACQ_REL) == 0) rs_private_free(clock);
}

typedef Stamp LooseStamp __attribute__((aligned(1))); // inside a message

size_t clock_join(const void *a, size_t a_size, const void *b, size_t b_size, void *out) {
  const LooseStamp *x = a, *y = b;
  LooseStamp *joined = out;
  size_t x_count = a_size / sizeof(Stamp), y_count = b_size / sizeof(Stamp), count = 0;
  Stamp whole_rank = 0;
  for (size_t i = 0, j = 0; i < x_count || j < y_count;) {
    Stamp next = j == y_count || (i < x_count && x[i] < y[j]) ? x[i++] : y[j++];
    Strand strand = strand_of(next);
    if (strand == STRAND_MAIN) whole_rank = next;
    else if (strand != STRAND_OBSERVED && stamp_rank(whole_rank) == stamp_rank(next) &&
             stamp_time(whole_rank) >= stamp_time(next))
      continue;
    if (count && stamp_strand(joined[count - 1]) == stamp_strand(next)) count--;
    joined[count++] = next;
  }
  return count * sizeof(Stamp);
}

static Clock *clock_with(const Clock *clock, const void *stamps, size_t size) {
  size_t count = clock ? clock->count : 0;
  Clock *joined = clock_with_room(count + size / sizeof(Stamp));
  size = clock_join(clock ? clock->stamps : NULL, count * sizeof(Stamp), stamps, size, joined->stamps);
  joined->count = (uint32_t)(size / sizeof(Stamp));
  return joined;
}

static int64_t known_time(const Clock *clock, int rank, Strand strand) {
  if (!clock) return 0;
  Stamp floor = stamp_of(rank, strand, 0);
  size_t low = 0, high = clock->count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (clock->stamps[middle] < floor) low = middle + 1;
    else high = middle;
  }
  bool found = low < clock->count && stamp_strand(clock->stamps[low]) == stamp_strand(floor);
  return found ? stamp_time(clock->stamps[low]) : 0;
}

bool happens_before(Stamp stretch, const Moment *moment) {
  int rank = stamp_rank(stretch);
  int64_t time = stamp_time(stretch);
  Strand strand = strand_of(stretch), later = strand_of(moment->now);
  if (rank == stamp_rank(moment->now) && (later == strand || later == STRAND_MAIN))
    return time < stamp_time(moment->now);
  return time <= known_time(moment->known, rank, STRAND_MAIN) || time <= known_time(moment->known, rank, strand);
}

bool was_observed(Stamp stamp, const Moment *moment) {
  return stamp_time(stamp) <= known_time(moment->known, stamp_rank(stamp), STRAND_OBSERVED);
}

// ---- This rank's strands. The static functions need the lock. ----

VECTOR_FREE bool strands_active(void) { return own.regions > 0; }

VECTOR_FREE static Moment *current(void) {
  return &own.strands[own.regions && !own.entangled ? thread_strand : STRAND_MAIN];
}

static Stamp tick(Moment *strand) {
  Stamp ended = strand->now;
  strand->now = stamp_of(own.rank, (Strand)(strand - own.strands), ++own.time);
  return ended;
}

static void learn(Moment *strand, const void *stamps, size_t size) {
  Clock *before = strand->known, *after = clock_with(before, stamps, size);
  if (before && before->count == after->count && !memcmp(before->stamps, after->stamps, after->count * sizeof(Stamp))) {
    clock_drop(after);
    return;
  }
  strand->known = after;
  clock_drop(before);
}

static Clock *publish(Moment *strand) {
  if (!own.running) return clock_hold(strand->known);
  Stamp ended = tick(strand);
  return clock_with(strand->known, &ended, sizeof ended);
}

static void gather_into_main(void) {
  Moment *main = &own.strands[STRAND_MAIN];
  for (Moment *strand = main + 1; strand < main + STRAND_COUNT; strand++)
    if (strand->known) learn(main, strand->known->stamps, strand->known->count * sizeof(Stamp));
  tick(main);
}

// Locks, and returns the strand on which the calling thread's next event happens.
static Moment *enter(void) {
  lock_acquire(&own.lock);
  thread_uses++;
  if (own.regions && !own.entangled && thread_strand == STRAND_MAIN) {
    own.entangled = true;
    gather_into_main();
  }
  return current();
}

void clock_start(int world_rank, void (*releasing)(void)) {
  lock_acquire(&own.lock);
  own.rank = world_rank;
  own.releasing = releasing;
  for (Strand strand = 0; strand < STRAND_COUNT && !own.running; strand++) tick(&own.strands[strand]);
  own.running = own.informed = true;
  lock_release(&own.lock);
}

Moment moment_now(void) {
  Moment moment = *enter();
  clock_hold(moment.known);
  lock_release(&own.lock);
  return moment;
}

VECTOR_FREE bool moment_is_now(const Moment *moment) {
  const Moment *strand = current();
  thread_uses++;
  return strand->now == moment->now && strand->known == moment->known;
}

bool moment_is_up_to_date(const Moment *moment) {
  const Moment *strand = current();
  return stamp_strand(strand->now) == stamp_strand(moment->now) && strand->known == moment->known;
}

Stamp clock_tick(void) {
  Stamp ended = tick(enter());
  lock_release(&own.lock);
  return ended;
}

Clock *strand_publish(void) {
  Clock *clock = publish(enter());
  lock_release(&own.lock);
  return clock;
}

size_t clock_release(const void **bytes) {
  *bytes = NULL;
  if (!own.informed) return 0;
  if (own.releasing) own.releasing();
  clock_drop(last_released);
  last_released = strand_publish();
  if (!last_released) return 0;
  *bytes = last_released->stamps;
  return last_released->count * sizeof(Stamp);
}

void clock_acquire(const void *bytes, size_t size) {
  if (!size) return;
  learn(enter(), bytes, size);
  own.informed = true;
  lock_release(&own.lock);
}

void strand_learn(const Clock *clock) {
  if (clock) clock_acquire(clock->stamps, clock->count * sizeof(Stamp));
}

void clock_export(const Clock *clock, int64_t *times) {
  for (size_t i = 0; clock && i < clock->count; i++) {
    Stamp stamp = clock->stamps[i];
    times[stamp_rank(stamp)] = larger(times[stamp_rank(stamp)], stamp_time(stamp));
  }
}

void clock_observe(const int64_t *times, int ranks) {
  Moment *strand = enter();
  Stamp *news = NULL;
  size_t count = 0;
  for (int rank = 0; rank < ranks; rank++) {
    if (times[rank] <= known_time(strand->known, rank, STRAND_OBSERVED)) continue;
    if (!news) news = NEW(Stamp, 2 * (size_t)ranks);
    news[count++] = stamp_of(rank, STRAND_MAIN, times[rank]);
    news[count++] = stamp_of(rank, STRAND_OBSERVED, times[rank]);
  }
  if (news) learn(strand, news, count * sizeof *news);
  lock_release(&own.lock);
  if (news) rs_private_free(news);
}

void strands_region_begin(void) {
  lock_acquire(&own.lock);
  own.regions++;
  tick(&own.strands[STRAND_TASKS]); // or the stamp that opened the region would stand for the tasks too
  lock_release(&own.lock);
}

void strands_region_end(void) {
  lock_acquire(&own.lock);
  if (--own.regions == 0) {
    own.entangled = false;
    gather_into_main();
  }
  lock_release(&own.lock);
}

Strand strand_fork(void) {
  lock_acquire(&own.lock);
  Strand strand = STRAND_FIRST_FORKED + own.forks++ % (STRAND_COUNT - STRAND_FIRST_FORKED);
  tick(&own.strands[strand]);
  lock_release(&own.lock);
  return strand;
}

Strand strand_switch(Strand strand) {
  Strand before = thread_strand;
  thread_strand = strand;
  return before;
}

unsigned strand_uses(void) { return thread_uses; }
