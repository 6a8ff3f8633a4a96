#include "runtime/sync/strands.h"
#include "arch_cpu.h"
#include "runtime/base/thread.h"
#include <time.h>

THREAD_LOCAL Stamps stamps;
THREAD_LOCAL Strand *own_strand;
Strand *strands;
unsigned strand_count;
Past past = {.floor = 1};

ENROLLED_LOCK(lock, ORDER_STRANDS)
static unsigned awake, unjoined, teams, threads_made, waiting;
static uint64_t dormant_time; // the latest of any thread when it ended or fell asleep
static bool has_given_up;

#define EACH_STRAND(each) for (Strand *each = strands; each < strands + strand_count; each++)

// ---- With the lock held ----

static void spoil_stamps(Strand *strand) {
  volatile Stamps *theirs = strand->stamps;
  if (!theirs) return;
  theirs->own = theirs->covering = cell_stamp(0, NO_STRAND);
  theirs->doubled_floor = 0;
  theirs->shared_floor = theirs->counter = UINT64_MAX;
}

static void raise_floor_to(uint64_t floor) {
  for (uint64_t old = past.floor; old < floor; old = past.floor) __sync_bool_compare_and_swap(&past.floor, old, floor);
}

static void raise_floor(void) {
  uint64_t latest = past.floor;
  EACH_STRAND(strand) latest = max_size(latest, strand_time(strand));
  raise_floor_to(latest + 1);
  EACH_STRAND(strand) spoil_stamps(strand);
}

static bool is_tested(const Strand *strand) { return threads_overlap && !strand->is_paused; }

// The thread itself changes its word with no lock, and may undo the change, so look again once that would show.
static void tell_whether_tested(Strand *strand) {
  enum { LOOKS = 20 };
  uint64_t wanted = is_tested(strand) ? SLOT(SLOT_RACING) : 0;
  for (int look = 0; strand->dirty && look < (strand == own_strand ? 1 : LOOKS); look++) {
    if ((__atomic_load_n(strand->dirty, __ATOMIC_RELAXED) & SLOT(SLOT_RACING)) != wanted)
      __atomic_fetch_xor(strand->dirty, SLOT(SLOT_RACING), __ATOMIC_SEQ_CST);
    if (strand != own_strand) spin_pause();
  }
}

// What a thread does alone leaves no record, its synchronisation included, so it must all lie below the floor.
static void note_activity(void) {
  bool overlap = (awake + unjoined > 1 || teams) && !has_given_up;
  if (overlap == threads_overlap) return;
  if (overlap) raise_floor();
  __atomic_store_n(&threads_overlap, overlap, __ATOMIC_SEQ_CST);
  EACH_STRAND(strand) {
    if (strand->state == STRAND_AWAKE || has_given_up) tell_whether_tested(strand);
  }
}

static void change_state(Strand *strand, StrandState state) {
  awake += (state == STRAND_AWAKE) - (strand->state == STRAND_AWAKE);
  unjoined += (state == STRAND_UNJOINED) - (strand->state == STRAND_UNJOINED);
  if (strand->state == STRAND_AWAKE) dormant_time = max_size(dormant_time, strand_time(strand));
  strand->state = state;
  note_activity();
}

// To go on under an old number is to come after all that it did, which hides nothing if the creator does so too.
static Strand *unused_strand(void) {
  Strand *ended = NULL;
  EACH_STRAND(strand) {
    if (strand->state == STRAND_UNJOINED && !ended) ended = strand;
    if (strand->state != STRAND_ENDED) continue;
    if (strand_time(strand) <= max_size(past.floor, own_strand->known[strand->number] + 1)) return strand;
    ended = strand;
  }
  if (strand_count == MAX_STRANDS) return ended;
  strands[strand_count].number = strand_count;
  return &strands[__atomic_fetch_add(&strand_count, 1, __ATOMIC_RELEASE)];
}

static void fit_masks_to_cells(void) {
  stamps.of_load = cell_stamp_bits() | CELL_TOUCHED;
  stamps.of_store = cell_stamp_bits() | CELL_WRITTEN;
  stamps.not_masks_or_site = ~(CELL_MASKS | cell_site_bits());
}

static void adopt(Strand *strand) {
  stamps = (Stamps){.flip = RACE_MAP_FLIP};
  fit_masks_to_cells();
  own_strand = strand;
  strand->stamps = &stamps;
  strand->dirty = &cpu.dirty;
  strand->logical = &switched_to;
  spoil_stamps(strand);
  tell_whether_tested(strand);
}

// ---- Time ----

// Cells have few bits for the time. What is stamped during the wipe may be half gone, so it is forgotten too.
static void start_new_base(void) {
  lock_acquire(&lock);
  if (!cell_has_room_for(strand_time(own_strand) - past.base)) {
    __atomic_add_fetch(&past.wipes, 1, __ATOMIC_SEQ_CST);
    raise_floor();
    past.base = past.floor - 1;
    EACH_STRAND(strand) spoil_stamps(strand);
    race_map_clear_all();
    raise_floor();
    __atomic_add_fetch(&past.wipes, 1, __ATOMIC_SEQ_CST);
  }
  lock_release(&lock);
}

void cells_make_room_for(unsigned site) {
  lock_acquire(&lock);
  while (cell_site(cell_access(site, 0, false)) != site) {
    __atomic_add_fetch(&past.wipes, 1, __ATOMIC_SEQ_CST);
    raise_floor();
    __atomic_add_fetch(&cell_time_shift, 1, __ATOMIC_SEQ_CST);
    raise_floor();
    __atomic_add_fetch(&past.wipes, 1, __ATOMIC_SEQ_CST);
  }
  lock_release(&lock);
}

void strand_tick(void) {
  Strand *own = own_strand;
  for (;;) {
    uint64_t base = __atomic_load_n(&past.base, __ATOMIC_ACQUIRE), floor = past.floor;
    unsigned shift = __atomic_load_n(&cell_time_shift, __ATOMIC_ACQUIRE);
    uint64_t time = own->known[own->number] = max_size(strand_time(own) + 1, floor);
    if (UNLIKELY(!cell_has_room_for(time - base))) {
      start_new_base();
      continue;
    }
    stamps.own = cell_stamp(time - base, own->number);
    stamps.covering = stamps.own | CELL_MASKS;
    stamps.doubled_floor = cell_stamp(floor - base, 0) << 1;
    stamps.shared_floor = cell_stamp(floor - base, 0) | CELL_SHARED;
    stamps.counter = UINT64_MAX;
    fit_masks_to_cells();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (LIKELY(base == __atomic_load_n(&past.base, __ATOMIC_ACQUIRE) && shift == cell_time_shift)) return;
  }
}

void strand_make_tick(Strand *other) {
  lock_acquire(&lock);
  spoil_stamps(other);
  lock_release(&lock);
}

LogicalThread *strand_logical_thread(const Strand *other) {
  lock_acquire(&lock);
  LogicalThread *logical = other->logical ? *other->logical : NULL;
  lock_release(&lock);
  return logical;
}

void floor_raise(void) {
  lock_acquire(&lock);
  raise_floor();
  lock_release(&lock);
  strand_tick();
}

void floor_raise_past_barrier(uint64_t time) {
  raise_floor_to(max_size(time, dormant_time) + 1);
  strand_tick();
}

// ---- Threads ----

Strand *strand_create(bool is_pooled, StackId created) {
  if (!rs_settings()->data_races || has_given_up || (strands && !own_strand)) return NULL;
  if (!strands) {
    race_map_open();
    strands = pages_map(MAX_STRANDS * sizeof *strands);
  }
  lock_acquire(&lock);
  if (!own_strand) {
    adopt(&strands[strand_count++]);
    change_state(own_strand, STRAND_AWAKE);
  }
  Strand *strand = unused_strand();
  if (strand) {
    strand->is_paused = is_pooled;
    strand->ordinal = ++threads_made;
    strand->team_place = 0;
    strand->created = created;
    strand->known[strand->number] = max_size(strand_time(strand), past.floor);
    change_state(strand, is_pooled ? STRAND_POOLED : STRAND_AWAKE);
  }
  lock_release(&lock);
  if (!strand) strands_give_up("more than 511 threads ran at once, so data races were not checked from then on");
  return strand;
}

static void retire(Strand *strand, StrandState state) {
  lock_acquire(&lock);
  strand->stamps = NULL;
  strand->dirty = NULL;
  strand->logical = NULL;
  change_state(strand, state);
  lock_release(&lock);
}

void strand_discard(Strand *unborn) { retire(unborn, STRAND_ENDED); }

static int64_t now(void) {
  struct timespec time = {0};
  RAW_SYSCALL(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

void strand_begin(Strand *strand) {
  lock_acquire(&lock);
  adopt(strand);
  lock_release(&lock);
}

void strand_end(void) {
  own_strand->handle = thread_pointer();
  own_strand->ended_at = now();
  retire(own_strand, own_strand->state == STRAND_AWAKE ? STRAND_UNJOINED : STRAND_ENDED);
  own_strand = NULL;
}

void strands_note_join(uintptr_t handle) {
  enum { WAITED_NS = 200 * 1000 * 1000 };
  if (!unjoined) return;
  int64_t long_ago = handle ? 0 : now() - WAITED_NS;
  lock_acquire(&lock);
  EACH_STRAND(strand) {
    if (strand->state == STRAND_UNJOINED && (strand->handle == handle || strand->ended_at < long_ago))
      change_state(strand, STRAND_ENDED);
  }
  lock_release(&lock);
}

void strand_set_asleep(bool asleep) {
  lock_acquire(&lock);
  change_state(own_strand, asleep ? STRAND_ASLEEP : STRAND_AWAKE);
  tell_whether_tested(own_strand);
  lock_release(&lock);
}

void strand_begin_wait(void) {
  __atomic_add_fetch(&waiting, 1, __ATOMIC_RELAXED);
  __atomic_store_n(&own_strand->waits_since, now(), __ATOMIC_RELEASE);
}

// Whoever clears the time decides whether the thread has slept.
void strand_end_wait(void) {
  if (__atomic_exchange_n(&own_strand->waits_since, 0, __ATOMIC_ACQ_REL))
    __atomic_sub_fetch(&waiting, 1, __ATOMIC_RELAXED);
  else strand_set_asleep(false);
}

void strands_note_long_waits(void) {
  if (!__atomic_load_n(&waiting, __ATOMIC_RELAXED)) return;
  int64_t long_ago = now() - IDLE_NS;
  lock_acquire(&lock);
  EACH_STRAND(strand) {
    int64_t since = strand->waits_since;
    if (!since || since > long_ago || !__sync_bool_compare_and_swap(&strand->waits_since, since, 0)) continue;
    __atomic_sub_fetch(&waiting, 1, __ATOMIC_RELAXED);
    if (strand->state == STRAND_AWAKE) change_state(strand, STRAND_ASLEEP);
  }
  lock_release(&lock);
}

bool strand_pause(bool paused) {
  Strand *own = own_strand;
  if (!own) return false;
  bool before = own->is_paused;
  own->is_paused = paused;
  (is_tested(own) ? dirty_add : dirty_remove)(SLOT(SLOT_RACING));
  return before;
}

void strands_count_team(int more) {
  if (!strands) return;
  lock_acquire(&lock);
  teams += more;
  note_activity();
  lock_release(&lock);
}

bool runs_alone_with(unsigned team_count, unsigned threads) { return teams <= team_count && awake <= threads; }

void strands_give_up(const char *why) {
  if (!rs_settings()->data_races || __atomic_exchange_n(&has_given_up, true, __ATOMIC_SEQ_CST)) return;
  lock_acquire(&lock);
  note_activity();
  lock_release(&lock);
  rs_incomplete(why);
}

void strands_forked(void) {
  EACH_STRAND(strand) {
    if (strand != own_strand) strand_discard(strand);
  }
}
