// Compares an access with those that its cells record, and records it.
#include "runtime/races/conflicts.h"
#include "runtime/races/races.h"
#include "runtime/shadow/shadow.h"
#include "runtime/sync/lifetimes.h"

enum { SIDE_BITS = 16, SIDE_RECORDS = 6, MAX_RECORDS = SIDE_RECORDS + 1 };
enum { READERS_KEPT = 1 << 12 };       // second readers that a thread records between two moves of the floor
enum { TESTED_WHEN_FREED = 64 << 10 }; // bytes at the start of a block

// The earlier accesses to a cell that still matter. A cell takes the place over from whichever had it.
typedef struct {
  _Alignas(CACHE_LINE_BYTES) Lock lock;
  unsigned count;
  const Cell *cell;
  Cell records[SIDE_RECORDS];
} Side;
static Side *sides;

typedef struct {
  Side *side; // if it is locked
  unsigned count;
  Cell list[MAX_RECORDS];
} Records;

// ---- Records ----

static bool is_mark(Cell cell) { return cell_strand(cell) == NO_STRAND; }
static bool is_below_floor(Cell cell) { return cell_time(cell) + past.base < past.floor; }
static bool is_marked(Cell cell, WordUse use) {
  return is_mark(cell) && !is_below_floor(cell) && cell_site(cell) == use;
}

static unsigned marked_bytes(Cell cell) { return is_mark(cell) && !is_below_floor(cell) ? (uint8_t)cell : 0; }

// A record from the future was stamped before the latest wipe.
static bool is_live(Cell record) {
  return !is_below_floor(record) && !is_mark(record) &&
         cell_time(record) + past.base <= strand_time(&strands[cell_strand(record)]);
}

static Side *lock_side(const Cell *cell) {
  Side *side = &sides[(hash_step(0, (uintptr_t)cell / SMALLEST_PAGE) >> (64 - SIDE_BITS)) ^
                      (uintptr_t)cell % SMALLEST_PAGE / CELL_BYTES];
  lock_acquire(&side->lock);
  return side;
}

static void unlock_side(Records *records) {
  if (records->side) lock_release(&records->side->lock);
  records->side = NULL;
}

INLINE void gather(const Cell *cell, Cell newest, Records *records) {
  records->count = 0;
  records->side = NULL;
  if (is_below_floor(newest)) return;
  if (is_live(newest)) records->list[records->count++] = newest & ~(CELL_SHARED | CELL_MORE);
  if (!(newest & CELL_MORE)) return;
  const Side *side = records->side = lock_side(cell);
  for (unsigned i = 0; side->cell == cell && i < side->count; i++)
    if (is_live(side->records[i])) records->list[records->count++] = side->records[i];
}

static unsigned clashing_bytes(Cell record, unsigned bytes, bool writes) {
  unsigned clash = bytes & (writes ? (unsigned)record : cell_written(record));
  return clash && !is_known(record) ? clash : 0;
}

static bool store_records(Cell *cell, Cell old, Cell own, Records *records) {
  if (!records->count && cell_strand(old) == cell_strand(own) && !is_mark(own)) {
    *(volatile Cell *)cell = own;
    return true;
  }
  if (records->count && !records->side) records->side = lock_side(cell);
  if (!__sync_bool_compare_and_swap(cell, old, records->count ? own | CELL_MORE : own)) return false;
  if (!records->count) return true;
  records->side->cell = cell;
  records->side->count = records->count;
  for (unsigned i = 0; i < records->count; i++) records->side->records[i] = records->list[i];
  return true;
}

static void drop_bytes(Cell *record, unsigned bytes) { *record &= ~(Cell)(bytes << CELL_WRITTEN_SHIFT | bytes); }

// ---- Words that synchronise ----

// Any store to the bytes may have been a release. Returns whether there was one. A reader may be about to load what the
// caller stores, and will not look at the cell before it has. The records of the bytes' neighbours are left.
static bool take_over_records(Records *records, Cell newest, unsigned bytes, bool *has_readers) {
  bool was_written = false;
  unsigned kept = 0;
  *has_readers |= records->count && newest & CELL_SHARED;
  for (Cell *record = records->list; record < records->list + records->count; record++) {
    unsigned written = cell_written(*record) & bytes;
    was_written |= written != 0;
    *has_readers |= !is_known(*record) && (*record & bytes) != written;
    if (!is_known(*record) && written) order_learn_from(&strands[cell_strand(*record)]);
    drop_bytes(record, bytes);
    if ((uint8_t)*record && kept < SIDE_RECORDS) records->list[kept++] = *record;
  }
  records->count = kept;
  return was_written;
}

// The word's clock is brought up to date before the mark shows.
static bool mark_word(uintptr_t start, Cell old, unsigned bytes, WordUse use, bool *has_readers) {
  Cell *cell = cell_of(start);
  Records records;
  bool stops_counting = use == WORD_SYNC && is_marked(old, WORD_COUNTER);
  if (stops_counting) order_acquire_counters();
  gather(cell, old, &records);
  unlock_side(&records);
  bool was_written = take_over_records(&records, old, bytes, has_readers);
  if (use == WORD_COUNTER) order_release_counters();
  else if (was_written || stops_counting) order_release(start);
  if (is_marked(old, use) && !(bytes & ~old)) return __atomic_load_n(cell, __ATOMIC_SEQ_CST) == old;
  bool is_stored = store_records(cell, old, mark_for(use, bytes | marked_bytes(old)), &records);
  unlock_side(&records);
  return is_stored;
}

// The marked bytes of a cell share one clock. A plain store acquires too, since the test of a load just before it is
// left out.
static void synchronise(uintptr_t start, unsigned bytes, SiteAction action) {
  bool has_readers = false;
  WordUse use;
  for (bool is_done = false; !is_done;) {
    Cell old = __atomic_load_n(cell_of(start), __ATOMIC_ACQUIRE);
    bool has_clock = is_marked(old, WORD_SYNC);
    use = action == SITE_COUNTER && !has_clock ? WORD_COUNTER : WORD_SYNC;
    is_done = (has_clock && !(bytes & ~old)) || mark_word(start, old, bytes, use, &has_readers);
  }
  if (action != SITE_COUNTER) order_acquire_ahead(start);
  if (action != SITE_LOAD && use == WORD_SYNC) order_release(start);
  if (action != SITE_LOAD && has_readers) order_broadcast();
}

// ---- Plain accesses ----

// Returns true if the cell turns out to hold a word that synchronises.
static bool judge(const ThreadAccess *access, uintptr_t start, unsigned bytes, const Records *records, unsigned wipes) {
  order_settle();
  for (const Cell *record = records->list; record < records->list + records->count; record++) {
    unsigned clash = clashing_bytes(*record, bytes, access->writes);
    if (!clash || wipes % 2 || wipes != __atomic_load_n(&past.wipes, __ATOMIC_ACQUIRE)) continue;
    Conflict conflict = {access, start + (unsigned)__builtin_ctz(clash), *record, cell_written(*record) & clash};
    if (conflict_is_synchronisation(&conflict)) return true;
    order_settle(); // the other thread may have found that meanwhile
    if (!is_known(*record) && !is_below_floor(*record)) conflict_report(&conflict);
  }
  return false;
}

static bool may_keep_second_reader(void) {
  static THREAD_LOCAL struct {
    uint64_t floor;
    unsigned count;
  } kept;
  if (kept.floor != past.floor) kept.floor = past.floor, kept.count = 0;
  return ++kept.count <= READERS_KEPT;
}

// Leaves in `records` what the new one does not stand for, and returns the new one. A load never displaces a store.
INLINE Cell merge(Cell own, Records *records, bool *was_ordered) {
  unsigned bytes = (uint8_t)own, kept = 0;
  bool writes = cell_written(own), is_written = writes, has_other_reader = false;
  for (unsigned i = 0; i < records->count; i++) {
    Cell record = records->list[i];
    bool is_ordered = is_known(record), is_present = !((record ^ own) & cell_stamp_bits());
    *was_ordered |= is_ordered && !is_present;
    has_other_reader |= cell_strand(record) != cell_strand(own);
    if (writes) drop_bytes(&record, bytes);
    else if (is_ordered) record &= ~(Cell)(bytes & ~cell_written(record));
    is_written |= cell_written(record) != 0;
    if (!(uint8_t)record) continue;
    if (is_present && !writes && cell_written(record)) own = (own & CELL_MASKS) | record;
    else if (is_present && !(cell_written(record) && access_sites[cell_site(own)].names_variable))
      own |= record & CELL_MASKS;
    else if (kept < SIDE_RECORDS) records->list[kept++] = record;
  }
  records->count = kept;
  if (is_written || !has_other_reader) return own;
  if (!records->side && kept && !may_keep_second_reader()) records->count = 0;
  return own | CELL_SHARED;
}

// Returns what the cell is to hold.
static Cell keep_beside_mark(Cell own, Cell mark, Records *records) {
  records->count = (unsigned)min_size(records->count + 1, SIDE_RECORDS);
  records->list[records->count - 1] = own & ~CELL_SHARED;
  return mark;
}

__attribute__((noinline)) static void touch_used_cell(const ThreadAccess *access, uintptr_t start, unsigned bytes) {
  Cell *cell = cell_of(start), judged = 0;
  bool was_ordered = false;
  for (bool is_done = false; !is_done;) {
    unsigned wipes = __atomic_load_n(&past.wipes, __ATOMIC_ACQUIRE), clash = 0;
    Cell old = __atomic_load_n(cell, __ATOMIC_ACQUIRE);
    unsigned word = marked_bytes(old) & bytes;
    Records records;
    gather(cell, old, &records);
    for (unsigned i = 0; i < records.count; i++) clash |= clashing_bytes(records.list[i], bytes, access->writes);
    if (UNLIKELY(clash && old != judged && !word)) {
      unlock_side(&records);
      judged = old;
      if (!judge(access, start, bytes, &records, wipes)) continue;
      word = bytes;
    }
    if (UNLIKELY(word || access->frees)) {
      unlock_side(&records);
      if (!access->frees) synchronise(start, word, access->writes ? SITE_STORE : SITE_LOAD);
      return;
    }
    Cell own = merge(stamps.own | cell_access(access->number, bytes, access->writes), &records, &was_ordered);
    if (marked_bytes(old)) own = keep_beside_mark(own, old, &records);
    is_done = store_records(cell, old, own, &records);
    unlock_side(&records);
  }
  if (was_ordered) order_note_old_cell();
}

INLINE unsigned bytes_in_cell(uintptr_t from, uintptr_t end) {
  return (uint8_t)(((1U << min_size(end - from, CELL_BYTES)) - 1) << from % CELL_BYTES);
}

INLINE void touch(const ThreadAccess *access) {
  uintptr_t end = range_end(access->range);
  for (uintptr_t at = access->range.start, start; at < end; at = start + CELL_BYTES) {
    start = round_down(at, CELL_BYTES);
    unsigned bytes = bytes_in_cell(at, end);
    volatile Cell *cell = cell_of(start);
    Cell old = *cell, own = stamps.own, wanted = cell_access(0, bytes, access->writes);
    if (old << 1 < stamps.doubled_floor) {
      if (!access->frees) *cell = own | cell_access(access->number, bytes, access->writes);
    } else if ((old & (CELL_SHARED | cell_stamp_bits() | wanted)) != (own | wanted) &&
               (access->writes || old < stamps.shared_floor)) {
      touch_used_cell(access, start, bytes);
    }
  }
}

INLINE bool is_ready(Range range) {
  if (UNLIKELY(!own_strand || !shadow_covers(range))) return false;
  if (UNLIKELY(stamps_are_spoilt() || strand_time(own_strand) < past.floor)) strand_tick();
  return true;
}

__attribute__((noinline)) static void check_lanes(uintptr_t address, unsigned number, const Site *where) {
  AccessSite *site = &access_sites[number];
  Range runs[MAX_LANE_RUNS];
  size_t count = site_touched_runs(site, address, runs);
  ThreadAccess access = {.number = number, .writes = site->action == SITE_STORE, .site = *where};
  for (size_t i = 0; i < count; i++)
    if (is_ready(access.range = runs[i])) touch(&access);
}

void race_check_instruction(uintptr_t address, unsigned number, uintptr_t sp, uintptr_t bp) {
  AccessSite *site = &access_sites[number];
  Range range = {address, site->size};
  if (UNLIKELY(site->lanes != LANES_ALL)) {
    check_lanes(address, number, &(Site){site->pc, sp, bp, false});
    return;
  }
  if (!is_ready(range)) return;
  if (UNLIKELY(site->action == SITE_ATOMIC && !site->is_examined)) site_examine_update(site);
  if (site->action >= SITE_ATOMIC || site->synchronises)
    synchronise(round_down(address, CELL_BYTES), bytes_in_cell(address, range_end(range)), site->action);
  else touch(&(ThreadAccess){range, number, site->action == SITE_STORE, .site = {site->pc, sp, bp}});
}

static void check_call(ThreadAccess *access, const char *routine, StackId stack) {
  if (!is_ready(access->range)) return;
  access->number = site_number((AccessSite){.pc = access->site.pc,
                                            .routine = routine,
                                            .stack = stack,
                                            .size = CELL_BYTES + 1,
                                            .action = access->writes ? SITE_STORE : SITE_LOAD});
  touch(access);
}

static bool is_programs_code(uintptr_t pc) {
  const Module *module = module_at(pc);
  return !module || !is_opaque(module);
}

void race_check_range(Range range, bool writes, const char *routine, const Site *site) {
  if (!library_is_running() && is_programs_code(site->pc))
    check_call(&(ThreadAccess){range, .writes = writes, .site = *site}, routine, 0);
}

// ---- For the MPI layer ----

static void order_within_call(void (*event)(SyncKey), SyncKey key) {
  const char *call = this_thread.mpi_call;
  this_thread.mpi_call = NULL;
  event(key);
  this_thread.mpi_call = call;
}

void rs_buffer_touched(Range range, bool writes) {
  if (thread_is_tested())
    check_call(&(ThreadAccess){range, .writes = writes, .site = this_thread.mpi_site}, this_thread.mpi_call,
               rs_stack_at(&this_thread.mpi_site));
}

void rs_communication_begins(void) { order_within_call(order_release, KEY_MESSAGES); }
void rs_communication_ends(void) { order_within_call(order_acquire, KEY_MESSAGES); }

// The order between the threads of a virtual machine is not seen.
StackId rs_follow_call(LatestCall *latest) {
  if (!thread_is_tested()) return 0;
  const Module *caller = module_at(this_thread.mpi_site.pc);
  if (!caller || caller->kind == LIBRARY_VIRTUAL_MACHINE || !is_ready((Range){0})) return 0;
  uint64_t own = strand_time(own_strand) << CELL_STRAND_BITS | own_strand->number;
  uint64_t before = __atomic_exchange_n(&latest->stamp, own, __ATOMIC_ACQ_REL), time = before >> CELL_STRAND_BITS;
  StackId stack = __atomic_exchange_n(&latest->stack, rs_stack_at(&this_thread.mpi_site), __ATOMIC_ACQ_REL);
  order_settle();
  return time >= past.floor && time > own_strand->known[before & NO_STRAND] ? stack : 0;
}

// ---- The heap ----

void race_check_free(Range block, const char *routine, const Site *site) {
  block.size = min_size(block.size, TESTED_WHEN_FREED);
  if (thread_is_tested() && !library_is_running() && is_programs_code(site->pc))
    check_call(&(ThreadAccess){block, .writes = true, .frees = true, .site = *site}, routine, 0);
}

void races_start(void) {
  if (!rs_settings()->data_races) return;
  sites_start();
  sides = pages_map(sizeof *sides << SIDE_BITS);
}

void races_forked(void) {
  if (strands) pages_reset((Range){(uintptr_t)sides, sizeof *sides << SIDE_BITS});
  order_forked();
}
