// The hook runs what may reach libc through rs_with_vectors_saved.
#include "base/general_registers.h"

#include "mpi/rma/races/direct.h"
#include "mpi/rma/races/watch.h"

enum {
  WATCH = MARK_WATCH_LOADS | MARK_WATCH_STORES,
  RUN_SLOTS = 256,
  SEEN_BY_THREADS = 64, // touches that keep their marks, so that another thread's touch is seen too
  DENSE_STRIDE = 256,
  RECENT_LOADS = 16,
  MAX_DISARMED = 1 << 17,
};

// The touches of one instruction in one thread and region, for as long as they form a pattern.
typedef struct {
  uint64_t key; // 0 if the slot is free
  Region *region;
  Record record;
} Run;

typedef struct {
  Region *region;
  Pattern bytes;
} Disarmed;

static Run runs[RUN_SLOTS];
static Run *open_runs[RUN_SLOTS];
static size_t open_count;
static Disarmed *disarmed;
static size_t disarmed_count, disarmed_room;
static Range recent_loads[RECENT_LOADS]; // in other ranks' parts
static size_t load_count;
static List touched_windows;
static bool saw_accesses;
static THREAD_LOCAL char this_thread;

// ---- Marks ----

// Only at the full level is an access seen. The first byte is marked at any, since its loss tells of a dead frame.
static Range marked_part(const Region *region) {
  return rs_settings()->level == LEVEL_FULL ? region_range(region) : (Range){region->interval.start, 1};
}

void watch_arm(const Region *region) {
  rs_mark(marked_part(region), rs_settings()->level == LEVEL_FULL ? WATCH : MARK_WATCH_STORES);
}

static bool marks_all_of(Interval *interval, void *range) {
  const Region *other = (const Region *)interval;
  return !other->is_gone && range_contains(marked_part(other), *(Range *)range);
}

static bool arm_again(Interval *interval, void *unused) {
  (void)unused;
  if (!((Region *)interval)->is_gone) watch_arm((Region *)interval);
  return false;
}

void watch_disarm(Region *region) {
  CHECK(!region->is_gone);
  region->is_gone = true;
  Range marked = marked_part(region);
  if (intervals_find(&regions, marked, marks_all_of, &marked)) return;
  rs_unmark(marked, WATCH);
  intervals_find(&regions, marked, arm_again, NULL);
}

static void unmark(const Region *region, Range range, bool stores) {
  if (stores && range.start == region->interval.start) {
    rs_unmark((Range){range.start++, 1}, MARK_WATCH_LOADS);
    range.size--;
  }
  if (range.size) rs_unmark(range, stores ? WATCH : MARK_WATCH_LOADS);
}

static void rearm(Region *region, Pattern bytes) {
  region->rearms_whole = false;
  if (!region_is_in_scope(region)) return;
  if (bytes.stride <= DENSE_STRIDE) bytes = pattern_hull(&bytes, &bytes);
  for (int64_t i = 0; i < bytes.count; i++)
    rs_mark((Range){(uintptr_t)(bytes.start + i * bytes.stride), (size_t)bytes.size}, WATCH);
}

static void rearm_later(Region *region, Pattern bytes) {
  if (region->rearms_whole) return;
  region->rearms_whole = disarmed_count >= MAX_DISARMED;
  if (region->rearms_whole) bytes = pattern_of((int64_t)region->interval.start, (int64_t)region_range(region).size);
  if (disarmed_count == disarmed_room) {
    disarmed_room = 2 * disarmed_room + 8;
    disarmed = rs_private_resize(disarmed, disarmed_room * sizeof *disarmed);
  }
  disarmed[disarmed_count++] = (Disarmed){region, bytes};
}

// ---- Segments ----

void watch_note_touched(WindowMemory *memory) {
  saw_accesses = true;
  if (!memory->is_touched) list_append(&touched_windows, &memory->in_touched);
  memory->is_touched = true;
}

bool watch_saw_accesses(void) {
  return __atomic_load_n(&saw_accesses, __ATOMIC_RELAXED) &&
         __atomic_exchange_n(&saw_accesses, false, __ATOMIC_RELAXED);
}

void watch_add_access(WindowMemory *memory, const Record *record) {
  if (memory->owner) {
    direct_keep_for_owner(memory, record);
    return;
  }
  Record added = *record;
  if (history_is_full(&memory->history)) {
    added.what.bytes = pattern_of(0, INT64_MAX);
    added.what.flags |= FOOTPRINT_APPROXIMATE;
  }
  window_memory_remember(memory, &added);
  if (!memory->granularity.memory.size) return;
  added.what =
      (Footprint){.bytes = pattern_of(0, INT64_MAX), .thread = record->what.thread, .accessor = BY_OWNER_ANYWHERE};
  window_memory_remember(memory, &added);
}

static void close_run(void *argument) {
  Run *run = argument;
  watch_add_access(run->region->memory, &run->record);
  vector_clock_drop(run->record.when.begin.known);
  rearm_later(run->region, run->record.what.bytes);
}

static void close_runs(void *unused) {
  (void)unused;
  for (size_t i = 0; i < open_count; i++) {
    close_run(open_runs[i]);
    open_runs[i]->key = 0;
  }
  open_count = 0;
}

void watch_end_segment_locked(void) {
  close_runs(NULL);
  for (size_t i = 0; i < disarmed_count; i++) rearm(disarmed[i].region, disarmed[i].bytes);
  disarmed_count = load_count = 0;
  while (touched_windows.first) {
    WindowMemory *memory = RECORD_OF(touched_windows.first, WindowMemory, in_touched);
    list_remove(&touched_windows, &memory->in_touched);
    memory->is_touched = false;
    granularity_end_segment(&memory->granularity);
    if (memory->home) direct_end_segment();
    if (history_is_due(&memory->history)) window_memory_search(memory);
  }
}

void watch_end_segment(void) {
  if (!__atomic_load_n(&touched_windows.first, __ATOMIC_RELAXED)) return;
  program_lock_acquire(&regions_lock);
  watch_end_segment_locked();
  program_lock_release(&regions_lock);
}

// ---- Runs ----

typedef struct {
  Region *region;
  const Site *site;
  Range range;
  Touch touch;
  bool is_coarse;
} Touched;

// The run with that key, or else a free slot.
static Run *slot_for(const Region *region, uint64_t key) {
  size_t slot = key >> 32;
  while (runs[slot % RUN_SLOTS].key && (runs[slot % RUN_SLOTS].key != key || runs[slot % RUN_SLOTS].region != region))
    slot++;
  return &runs[slot % RUN_SLOTS];
}

static void begin_run(Run *run, const Touched *touched) {
  WindowMemory *memory = touched->region->memory;
  bool stores = touched->touch == TOUCH_STORE;
  VectorTime now = thread_time();
  bool is_shared = direct_is_followed(memory) && !touched->is_coarse;
  bool polls = (memory->home ?: memory)->polls;
  flags_show(now.own);
  if (is_shared) direct_count_run();
  run->region = touched->region;
  run->record.when = (Occurrence){.begin = now, .end = now.own};
  run->record.what = (Footprint){.bytes = pattern_of((int64_t)touched->range.start, (int64_t)touched->range.size),
                                 .stack = touched->is_coarse ? 0 : rs_stack_at(touched->site),
                                 .thread = (ThreadId)now.own.thread,
                                 .function = NO_FUNCTION,
                                 .accessor = BY_INSTRUCTION,
                                 .epoch = memory->epoch,
                                 .flags = (stores ? FOOTPRINT_WRITES : 0) | (polls ? FOOTPRINT_POLLS : 0) |
                                          (is_shared ? FOOTPRINT_SHARED : 0) |
                                          (touched->is_coarse ? FOOTPRINT_APPROXIMATE | FOOTPRINT_COARSE : 0)};
  if (stores && !memory->first_store) memory->first_store = run->record.what.stack;
}

static void add_to_run(const Touched *touched) {
  uint64_t instruction = touched->is_coarse ? 0 : touched->site->pc << 1 | (touched->touch == TOUCH_STORE);
  uint64_t key = hash_words(hash_step(instruction, (uintptr_t)&this_thread), (uintptr_t)touched->region) | 1;
  Run *run = slot_for(touched->region, key);
  if (run->key) {
    VectorTime now = thread_peek_time();
    if (in_same_segment(&now, &run->record.when.begin) &&
        pattern_absorb(&run->record.what.bytes, (int64_t)touched->range.start, (int64_t)touched->range.size))
      return;
    rs_with_vectors_saved(close_run, run);
  } else {
    if (open_count >= RUN_SLOTS / 2) {
      rs_with_vectors_saved(close_runs, NULL);
      run = slot_for(touched->region, key);
    }
    run->key = key;
    open_runs[open_count++] = run;
  }
  begin_run(run, touched);
}

// ---- Touches ----

// A chunk loses both marks, since a load from bytes that keep one is slow, so it may have been stored to as well.
static void note_chunk(Region *region, Range chunk) {
  add_to_run(&(Touched){region, NULL, chunk, TOUCH_STORE, true});
  for (Range coarse; (coarse = granularity_next_coarse(&region->memory->granularity, chunk)).size;) {
    unmark(region, coarse, true);
    chunk = (Range){range_end(coarse), range_end(chunk) - range_end(coarse)};
  }
}

static void unmark_unless_others_may_touch(const Touched *touched) {
  if (touched->region->memory->granularity.touches > SEEN_BY_THREADS || !threads_are_forked())
    unmark(touched->region, touched->range, touched->touch == TOUCH_STORE);
}

// A load from bytes that keep the mark for stores is slow, and other ranks' parts often hold tables that are only read.
// So that mark stays just long enough to see an update.
static void note_foreign_load(Range range) {
  Range *oldest = &recent_loads[load_count % RECENT_LOADS];
  if (load_count++ >= RECENT_LOADS) rs_unmark(*oldest, MARK_WATCH_STORES);
  *oldest = range;
}

static void note_direct_access(const Touched *touched) {
  WindowMemory *memory = touched->region->memory;
  if (direct_synchronises(touched->range, touched->touch, touched->site)) return;
  flags_catch_up();
  direct_count_touch();
  watch_note_touched(memory);
  memory->granularity.touches++;
  add_to_run(touched);
  unmark_unless_others_may_touch(touched);
  if (memory->owner && touched->touch == TOUCH_LOAD) note_foreign_load(touched->range);
}

static void stop_watching(void *region) {
  watch_end_segment_locked();
  watch_disarm(region);
}

static void note_access(const Touched *touched) {
  WindowMemory *memory = touched->region->memory;
  flags_catch_up();
  watch_note_touched(memory);
  Range chunk = granularity_touch(&memory->granularity, touched->range);
  if (chunk.size) {
    note_chunk(touched->region, chunk);
    return;
  }
  add_to_run(touched);
  unmark_unless_others_may_touch(touched);
}

static void report_touch(void *argument) {
  const Touched *touched = argument;
  if (touched->touch == TOUCH_FREE)
    region_report_gone(touched->region, FAULT_WINDOW_MEMORY_FREED, rs_stack_at(touched->site), NULL);
  else region_report_overrun(touched->region, touched->range, touched->touch == TOUCH_STORE, touched->site);
}

static bool touch_region(Interval *interval, void *whole) {
  Touched touched = *(const Touched *)whole;
  Region *region = touched.region = (Region *)interval;
  if (region->is_gone) return false;
  if (region->guarded.size) {
    // Vector code may load past the end and throw those lanes away, so a load counts only if it starts outside.
    if (touched.touch == TOUCH_STORE || (touched.touch == TOUCH_LOAD && touched.range.start >= interval->start))
      rs_with_vectors_saved(report_touch, &touched);
  } else if (touched.touch == TOUCH_FREE) {
    rs_with_vectors_saved(report_touch, &touched);
  } else {
    uintptr_t start = max_size(touched.range.start, interval->start);
    touched.range = (Range){start, min_size(range_end(touched.range), interval->end) - start};
    if (direct_is_followed(region->memory)) note_direct_access(&touched);
    else if (region->memory->owner) rs_with_vectors_saved(stop_watching, region);
    else note_access(&touched);
  }
  return false;
}

static void on_touch(Range range, Touch touch, unsigned marks, const Site *site) {
  (void)marks;
  program_lock_acquire(&regions_lock);
  intervals_find(&regions, range, touch_region, &(Touched){.site = site, .range = range, .touch = touch});
  program_lock_release(&regions_lock);
}

__attribute__((constructor)) static void watch_touches(void) { rs_on_touch(WATCH, on_touch); }

GENERAL_REGISTERS_END
