#include "runtime/sync/order.h"

enum { CLOCK_BITS = 14, AHEAD = 4, FIRST_ROOM = 8 };
// Calls for old cells after which a thread raises the floor: at a barrier, and anywhere.
enum { PATIENCE_AT_BARRIER = 1 << 14, PATIENCE = 1 << 17 };

typedef struct {
  uint64_t room, times[];
} Times;

// Acquires take no lock, since times only rise and an array that has been outgrown is left in place.
typedef struct {
  _Alignas(CACHE_LINE_BYTES) Lock lock;
  uint64_t releases;
  Times *released;
  VectorClock *logical;
} SyncClock;

typedef struct {
  SyncClock keyed[1 << CLOCK_BITS], broadcast, counters;
} Clocks;
static Clocks *clocks;

typedef struct {
  SyncClock *clock;
  uint64_t releases; // that the thread has learnt of
} Pending;
static THREAD_LOCAL struct {
  Pending ahead[AHEAD], broadcast;
  unsigned next, old_cells;
  uint64_t floor; // when `old_cells` was 0
} own;

void order_start(void) {
  if (!clocks) clocks = pages_map(sizeof *clocks);
}

// Another thread may have held any of the locks.
void order_forked(void) {
  if (clocks) pages_reset((Range){(uintptr_t)clocks, round_up(sizeof *clocks, PAGE_BYTES)});
  strands_forked();
}

static SyncClock *clock_for(SyncKey key) { return &clocks->keyed[hash_step(0, key) >> (64 - CLOCK_BITS)]; }
static bool has_strand(void) { return own_strand && threads_overlap; }

static void join(uint64_t *into, const uint64_t *from, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (from[i] > into[i]) into[i] = from[i];
}

static void learn(const uint64_t *times, size_t count) {
  join(own_strand->known, times, min_size(count, strand_count));
  if (UNLIKELY(stamps.counter != UINT64_MAX)) strand_tick(); // the counters' clock has the present time without this
}

static void acquire(SyncClock *clock) {
  const Times *released = __atomic_load_n(&clock->released, __ATOMIC_ACQUIRE);
  if (released && has_strand()) learn(released->times, released->room);
  if (UNLIKELY(open_regions) && clock->logical) thread_acquire_from(&clock->logical);
}

static void acquire_news(Pending *pending) {
  if (!pending->clock) return;
  uint64_t releases = __atomic_load_n(&pending->clock->releases, __ATOMIC_ACQUIRE);
  if (releases == pending->releases) return;
  pending->releases = releases;
  acquire(pending->clock);
}

static void settle_ahead(void) {
  for (unsigned i = 0; i < AHEAD && own.ahead[i].clock; i++) acquire_news(&own.ahead[i]);
}

static Times *with_room_for(Times *old, size_t count) {
  size_t room = FIRST_ROOM;
  while (room < count) room *= 2;
  Times *times = rs_private_alloc(sizeof *times + room * sizeof *times->times);
  times->room = room;
  if (old) join(times->times, old->times, old->room);
  return times;
}

static void publish(SyncClock *clock) {
  settle_ahead();
  if (UNLIKELY(open_regions)) thread_release_into(&clock->logical);
  lock_acquire(&clock->lock);
  if (has_strand()) {
    size_t count = strand_count;
    if (UNLIKELY(!clock->released || clock->released->room < count))
      __atomic_store_n(&clock->released, with_room_for(clock->released, count), __ATOMIC_RELEASE);
    join(clock->released->times, own_strand->known, count);
  }
  __atomic_store_n(&clock->releases, clock->releases + 1, __ATOMIC_RELEASE);
  lock_release(&clock->lock);
}

static void release(SyncClock *clock) {
  publish(clock);
  if (has_strand()) strand_tick();
}

void order_release(SyncKey key) {
  if (order_is_followed()) release(clock_for(key));
}

void order_acquire(SyncKey key) {
  if (order_is_followed()) acquire(clock_for(key));
}

void order_acquire_ahead(SyncKey key) {
  SyncClock *clock = clock_for(key);
  Pending *pending = own.ahead;
  while (pending < own.ahead + AHEAD && pending->clock != clock) pending++;
  if (pending == own.ahead + AHEAD) {
    pending = &own.ahead[own.next++ % AHEAD];
    acquire_news(pending);
    *pending = (Pending){clock, 0};
  }
  acquire_news(pending);
}

void order_finish_acquire(SyncKey key) {
  for (Pending *pending = own.ahead; pending < own.ahead + AHEAD; pending++)
    if (pending->clock == clock_for(key)) *pending = (Pending){&clocks->broadcast, clocks->broadcast.releases};
  order_acquire(key);
}

void order_settle(void) {
  if (!clocks) return;
  settle_ahead();
  own.broadcast.clock = &clocks->broadcast;
  acquire_news(&own.broadcast);
}

static unsigned *old_cells(void) {
  if (own.floor != past.floor) own.floor = past.floor, own.old_cells = 0;
  return &own.old_cells;
}

void order_leave_barrier(SyncKey key, bool is_for_all) {
  if (!order_is_followed()) return;
  SyncClock *clock = clock_for(key);
  acquire(clock);
  memset(own.ahead, 0, sizeof own.ahead); // the release before the barrier has settled them
  own.next = 0;
  const Times *released = clock->released;
  if (!has_strand() || !released) return;
  uint64_t latest = 0;
  for (size_t i = 0; i < released->room; i++) latest = max_size(latest, released->times[i]);
  if (is_for_all) floor_raise_past_barrier(latest);
  else if (*old_cells() > PATIENCE_AT_BARRIER) floor_raise();
}

void order_note_old_cell(void) {
  if (++*old_cells() > PATIENCE) floor_raise();
}

void order_learn_from(Strand *other) {
  learn(other->known, MAX_STRANDS);
  strand_make_tick(other); // or what it does next would seem known too
  if (UNLIKELY(open_regions)) thread_learn_from(strand_logical_thread(other));
}

void order_broadcast(void) {
  if (order_is_followed()) release(&clocks->broadcast);
}

void order_release_counters(void) {
  if (stamps.counter == UINT64_MAX) publish(&clocks->counters);
  stamps.counter = mark_for(WORD_COUNTER, CELL_TOUCHED);
}

void order_acquire_counters(void) { acquire(&clocks->counters); }
