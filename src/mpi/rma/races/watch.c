#include "mpi/rma/races/watch.h"
#include "mpi/ordering/strands.h"

enum {
  WATCH = MARK_WATCH_LOADS | MARK_WATCH_STORES,
  GRANULE = 8,
  RUN_SLOTS = 256,
  SEEN_BY_THREADS = 64, // touches that keep their marks, so that another thread's touch is seen too
  FIRST_CHUNK = 4096,
  CHUNK_DOUBLINGS = 5,
  DENSE_STRIDE = 256,
};

// The touches of one instruction in one thread, for as long as they form a pattern.
typedef struct {
  uintptr_t key; // 0 if the slot is free
  Exposure *exposure;
  Record record;
} Run;

static Run runs[RUN_SLOTS];
static Run *open_runs[RUN_SLOTS];
static size_t open_count;
static THREAD_LOCAL char this_thread;

// ---- How much is followed exactly ----

// Touches of one stretch. Little can race with a window's first stretch, in which the owner sets it up.
enum { EXACT_IN_SWEEPS = 1, EXACT_WHEN_CALM = 16, EXACT_AT_FIRST = 1 << 18, EXACT_AT_MOST = 1 << 25 };

// A touch costs a fraction of a microsecond, so the dearer the stretches, the fewer must have been calm.
static bool is_calm(const Exposure *exposure) {
  uint64_t stretches = exposure->calm_stretches, touches = exposure->calm_touches;
  return (stretches >= 16 && touches >= 1 << 16) || (stretches >= 4 && touches >= 1 << 23) ||
         (stretches >= 2 && touches >= 1 << 21 && exposure->is_accessed);
}

void watch_begin(Exposure *exposure) { exposure->exact_touches = EXACT_AT_FIRST; }

void watch_unsettle(Exposure *exposure) {
  exposure->calm_touches = exposure->calm_stretches = 0;
  exposure->exact_touches = EXACT_AT_MOST;
}

static void end_stretch(Exposure *exposure) {
  bool has_swept = exposure->touches > exposure->exact_touches;
  exposure->calm_stretches++;
  exposure->calm_touches += exposure->touches;
  exposure->exact_touches = !is_calm(exposure) ? EXACT_AT_MOST : has_swept ? EXACT_IN_SWEEPS : EXACT_WHEN_CALM;
  exposure->touches = 0;
}

// ---- Contested bytes ----

VECTOR_FREE static bool granule_is_contested(const Exposure *exposure, size_t granule) {
  return exposure->contested && exposure->contested[granule / 64] >> granule % 64 & 1;
}

// Visits the granules of the pattern's blocks. Returns whether all were contested before.
static bool visit_granules(const Exposure *exposure, const Pattern *bytes, bool setting) {
  Range region = exposure->regions[0].range;
  bool all = true;
  for (int64_t i = 0; i < bytes->count; i++) {
    int64_t start = bytes->start + i * bytes->stride - (int64_t)region.start;
    int64_t end = smaller(start + bytes->size, (int64_t)region.size);
    for (int64_t granule = larger(start, 0) / GRANULE; granule * GRANULE < end; granule++) {
      all &= granule_is_contested(exposure, (size_t)granule);
      if (setting) exposure->contested[granule / 64] |= 1ULL << granule % 64;
    }
  }
  return all;
}

bool is_contested(const Exposure *exposure, const Pattern *bytes) {
  return exposure->contested && visit_granules(exposure, bytes, false);
}

// A dynamic window has no base, and is never skimmed.
void contest(Exposure *exposure, const Pattern *bytes) {
  if (!exposure->base || !exposure->region_count) return;
  if (!exposure->contested) exposure->contested = NEW(uint64_t, exposure->regions[0].range.size / GRANULE / 64 + 1);
  if (!visit_granules(exposure, bytes, true)) watch_unsettle(exposure);
}

// ---- Marks ----

// A region's first byte always keeps one mark, whose loss tells that its stack frame has died.
VECTOR_FREE static void unmark(const Region *region, uintptr_t start, uintptr_t end, bool stores) {
  if (stores && start == region->range.start) rs_unmark((Range){start++, 1}, MARK_WATCH_LOADS);
  if (start < end) rs_unmark((Range){start, end - start}, stores ? WATCH : MARK_WATCH_LOADS);
}

static void unmark_uncontested(const Exposure *exposure, const Region *region, Range chunk) {
  uintptr_t base = region->range.start, from = chunk.start, end = chunk.start + chunk.size;
  for (size_t granule = (from - base) / GRANULE; exposure->contested && base + granule * GRANULE < end; granule++) {
    uint64_t ahead = exposure->contested[granule / 64] >> granule % 64;
    granule = ahead ? granule + (size_t)__builtin_ctzll(ahead) : granule | 63;
    uintptr_t address = base + granule * GRANULE;
    if (!ahead || address >= end) continue;
    if (from < address) unmark(region, from, address, true);
    from = address + GRANULE;
  }
  if (from < end) unmark(region, from, end, true);
}

void watch_arm(const Region *region) {
  if (rs_settings()->level == LEVEL_FULL) rs_mark(region->range, WATCH);
  else rs_mark((Range){region->range.start, 1}, MARK_WATCH_STORES);
}

void watch_disarm(const Region *region) {
  if (region->lost) return;
  rs_unmark(rs_settings()->level == LEVEL_FULL ? region->range : (Range){region->range.start, 1}, WATCH);
  uintptr_t end = region->range.start + region->range.size;
  for (const Exposure *other = exposures; other; other = other->next)
    for (size_t i = region_reaching(other, region->range.start);
         i < other->region_count && other->regions[i].range.start < end; i++)
      if (&other->regions[i] != region && !other->regions[i].lost) watch_arm(&other->regions[i]);
}

static void rearm_pattern(Exposure *exposure, Pattern bytes) {
  Region *region = &exposure->regions[region_reaching(exposure, (uintptr_t)bytes.start)];
  if (!region_is_in_scope(region)) return;
  if (bytes.stride <= DENSE_STRIDE) bytes = pattern_hull(&bytes, &bytes);
  for (int64_t i = 0; i < bytes.count; i++)
    rs_mark((Range){(uintptr_t)(bytes.start + i * bytes.stride), (size_t)bytes.size}, WATCH);
}

void watch_rearm(Exposure *exposure) {
  if (exposure->exact_touches == EXACT_AT_FIRST) exposure->exact_touches = EXACT_AT_MOST;
  if (!exposure->touches) return;
  for (size_t i = 0; i < exposure->disarmed_count; i++) rearm_pattern(exposure, exposure->disarmed[i]);
  exposure->disarmed_count = 0;
  end_stretch(exposure);
}

// ---- Runs ----

void watch_note(Exposure *exposure, const Record *record) {
  Record noted = *record;
  if (exposure->history.count > HISTORY_MAX_SERIES) {
    noted.what.bytes = pattern_of(0, INT64_MAX);
    noted.what.flags |= FOOTPRINT_VAGUE;
  }
  history_add(&exposure->history, &noted);
  noted.what = (Footprint){.bytes = pattern_of(0, INT64_MAX), .strand = record->what.strand, .agent = BY_PRESENCE};
  history_add(&exposure->history, &noted);
}

static void close_run(Run *run) {
  Exposure *exposure = run->exposure;
  const Pattern *bytes = &run->record.what.bytes;
  watch_note(exposure, &run->record);
  clock_drop(run->record.when.begin.known);
  if (exposure->disarmed_count > HISTORY_MAX_SERIES && exposure->base) {
    exposure->disarmed[0] = pattern_hull(exposure->disarmed, bytes);
    return;
  }
  if (exposure->disarmed_count == exposure->disarmed_room) {
    exposure->disarmed_room = 2 * exposure->disarmed_room + 8;
    exposure->disarmed = rs_private_resize(exposure->disarmed, exposure->disarmed_room * sizeof(Pattern));
  }
  exposure->disarmed[exposure->disarmed_count++] = *bytes;
}

void watch_close_runs(void) {
  for (size_t i = 0; i < open_count; i++) {
    close_run(open_runs[i]);
    open_runs[i]->key = 0;
  }
  open_count = 0;
}

typedef struct {
  Exposure *exposure;
  const Region *region;
  const Site *site;
  Range range;
  bool stores, skimmed;
} Touched;

VECTOR_FREE static uintptr_t key_of(const Touched *touched) {
  uintptr_t instruction = touched->skimmed ? 0 : touched->site->pc;
  uintptr_t key = (instruction << 1 | touched->stores) * 0x9e3779b97f4a7c15 + (uintptr_t)&this_thread;
  return (key * 0xbf58476d1ce4e5b9 + touched->region->range.start) * 0x94d049bb133111eb | 1;
}

// The run with that key, or else a free slot.
VECTOR_FREE static Run *slot_for(const Touched *touched, uintptr_t key) {
  size_t slot = key >> 32;
  while (runs[slot % RUN_SLOTS].key &&
         (runs[slot % RUN_SLOTS].key != key || runs[slot % RUN_SLOTS].exposure != touched->exposure))
    slot++;
  return &runs[slot % RUN_SLOTS];
}

static void begin_run(void *argument) {
  const Touched *touched = argument;
  Exposure *exposure = touched->exposure;
  if (open_count >= RUN_SLOTS / 2) watch_close_runs();
  uintptr_t key = key_of(touched);
  Run *run = slot_for(touched, key);
  if (run->key) close_run(run);
  else open_runs[open_count++] = run;
  Moment now = moment_now();
  Footprint what = {.bytes = pattern_of((int64_t)touched->range.start, (int64_t)touched->range.size),
                    .stack = touched->skimmed ? 0 : rs_stack_at(touched->site),
                    .strand = stamp_strand(now.now),
                    .function = NO_FUNCTION,
                    .agent = BY_INSTRUCTION,
                    .epoch = exposure->epoch,
                    .flags = (touched->stores ? FOOTPRINT_WRITES : 0) | (exposure->polls ? FOOTPRINT_POLLS : 0) |
                             (touched->skimmed ? FOOTPRINT_VAGUE | FOOTPRINT_SKIMMED : 0)};
  *run = (Run){key, exposure, {what, {.begin = now, .end = now.now}}};
  if (touched->stores && !touched->skimmed && !exposure->first_store) exposure->first_store = what.stack;
}

VECTOR_FREE static bool extends_run(const Touched *touched) {
  Run *run = slot_for(touched, key_of(touched));
  return run->key && moment_is_now(&run->record.when.begin) &&
         pattern_absorb(&run->record.what.bytes, (int64_t)touched->range.start, (int64_t)touched->range.size);
}

// ---- Touches ----

VECTOR_FREE static bool should_skim(const Touched *touched) {
  const Exposure *exposure = touched->exposure;
  if (exposure->touches <= exposure->exact_touches || !exposure->base) return false;
  size_t offset = touched->range.start - exposure->base;
  for (size_t granule = offset / GRANULE; granule * GRANULE < offset + touched->range.size; granule++)
    if (granule_is_contested(exposure, granule)) return false;
  return true;
}

// A chunk loses both marks, since a load from bytes that keep one is slow, so it may have been stored to as well.
// Chunks grow as the stretch goes on, so that a few touches stay cheap to arm again and a sweep takes few.
static void skim(void *argument) {
  Touched *touched = argument;
  Range region = touched->region->range;
  uintptr_t size = FIRST_CHUNK << smaller(CHUNK_DOUBLINGS,
                                          (int64_t)(touched->exposure->touches - touched->exposure->exact_touches) / 2);
  uintptr_t offset = touched->range.start - region.start;
  uintptr_t start = offset / size * size, end = (offset + touched->range.size + size - 1) / size * size;
  touched->range = (Range){region.start + start, (size_t)smaller((int64_t)end, (int64_t)region.size) - start};
  touched->skimmed = touched->stores = true;
  if (!extends_run(touched)) begin_run(touched);
  unmark_uncontested(touched->exposure, touched->region, touched->range);
}

VECTOR_FREE static void note_touch(Touched *touched) {
  Exposure *exposure = touched->exposure;
  exposure->touches++;
  exposures_touched = true;
  if (should_skim(touched)) {
    rs_with_vectors_saved(skim, touched);
    return;
  }
  if (!extends_run(touched)) rs_with_vectors_saved(begin_run, touched);
  if (exposure->touches > SEEN_BY_THREADS || !strands_active())
    unmark(touched->region, touched->range.start, touched->range.start + touched->range.size, touched->stores);
}

static void note_free(void *argument) {
  const Touched *touched = argument;
  Region *region = (Region *)touched->region;
  watch_disarm(region);
  region_report_lost(region, FAULT_WINDOW_MEMORY_FREED, rs_stack_at(touched->site), NULL);
}

VECTOR_FREE static void on_touch(Range range, Touch touch, unsigned marks, const Site *site) {
  (void)marks;
  uintptr_t end = range.start + range.size;
  lock_acquire(&exposures_lock);
  for (Exposure *exposure = exposures; exposure; exposure = exposure->next) {
    const Region *region = exposure->regions + region_reaching(exposure, range.start);
    for (; region < exposure->regions + exposure->region_count && region->range.start < end; region++) {
      uintptr_t region_end = region->range.start + region->range.size;
      uintptr_t from = range.start > region->range.start ? range.start : region->range.start;
      Touched touched = {
          exposure, region, site, {from, (end < region_end ? end : region_end) - from}, touch == TOUCH_STORE, false};
      if (region->lost) continue;
      if (touch == TOUCH_FREE) rs_with_vectors_saved(note_free, &touched);
      else note_touch(&touched);
    }
  }
  lock_release(&exposures_lock);
}

__attribute__((constructor)) static void watch_touches(void) { rs_on_touch(WATCH, on_touch); }
