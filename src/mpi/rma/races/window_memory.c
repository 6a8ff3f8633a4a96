#include "mpi/core/handles.h"
#include "mpi/rma/races/direct.h"
#include "mpi/rma/races/watch.h"

enum { RED_ZONE_BYTES = 256 };

Lock regions_lock;
__attribute__((constructor)) static void enrol_lock(void) { lock_enrol(&regions_lock, ORDER_MPI_WINDOWS); }
Intervals regions;
static List remembering;
static uintptr_t lowest, highest; // no region lies outside, so most buffers are passed without the lock

// ---- Regions ----

void region_report_gone(Region *region, Fault fault, StackId stack, const char *seen_by) {
  watch_disarm(region);
  if (region->is_programs) rs_window_gone(region_range(region));
  Finding finding = {.fault = fault,
                     .stack = stack,
                     .numbers = {(int64_t)region_range(region).size},
                     .texts = {region->attached_by, seen_by}};
  rs_relate(&finding, (Related){.label = LABEL_EXPOSED, .stack = region->attached});
  rs_raise(&finding);
}

bool region_is_in_scope(Region *region) {
  if (region->is_gone || !region->is_on_stack) return !region->is_gone;
  Call *call = call_current();
  if (!call) return true;
  Range first = {region->interval.start, 1};
  bool is_marked = rs_unmarked_prefix(first, MARK_WATCH_STORES) == 0;
  if (is_marked && (rs_settings()->level == LEVEL_FULL || rs_addressable_prefix(first, false, &call->site)))
    return true;
  region_report_gone(region, FAULT_WINDOW_MEMORY_GONE, call_stack(call), call_name(call));
  return false;
}

static Region *add_region(WindowMemory *memory, Range range, Call *call) {
  Region *region = NEW(Region, 1);
  *region = (Region){.interval = {.start = range.start, .end = range_end(range)},
                     .memory = memory,
                     .attached = call_stack(call),
                     .attached_by = call_name(call)};
  lowest = regions.count ? min_size(lowest, range.start) : range.start;
  highest = regions.count ? max_size(highest, range_end(range)) : range_end(range);
  intervals_add(&regions, &region->interval);
  list_append(&memory->regions, &region->link);
  watch_arm(region);
  return region;
}

// The segment has ended, so no run points to it.
static void remove_region(Region *region) {
  if (region->memory->home) direct_forget(region_range(region));
  if (region_is_in_scope(region)) {
    watch_disarm(region);
    if (region->is_programs) rs_window_gone(region_range(region));
  }
  intervals_remove(&regions, &region->interval);
  list_remove(&region->memory->regions, &region->link);
  rs_private_free(region);
}

Region *window_memory_attach(WindowMemory *memory, Range range, Call *call, bool is_programs) {
  if (!range.size) return NULL;
  bool is_on_stack = rs_place_of(range.start, &call->site).kind == PLACE_STACK;
  if (is_programs) rs_window_made(range, call_stack(call), call_name(call));
  program_lock_acquire(&regions_lock);
  Region *region = add_region(memory, range, call);
  region->is_programs = is_programs;
  region->is_on_stack = is_on_stack;
  if (memory->granularity.memory.size) memory->fixed = region;
  program_lock_release(&regions_lock);
  return region;
}

static Record record_of_call(const WindowMemory *memory, Call *call, Accessor accessor, bool writes) {
  flags_catch_up();
  VectorTime now = thread_time();
  flags_show(now.own);
  return (Record){{.stack = call_stack(call),
                   .thread = (ThreadId)now.own.thread,
                   .function = call->contract->id,
                   .accessor = accessor,
                   .epoch = memory->epoch,
                   .flags = (writes ? FOOTPRINT_WRITES : 0) | (direct_is_followed(memory) ? FOOTPRINT_SHARED : 0)},
                  {.begin = now, .end = now.own}};
}

// To a remote access that may still be under way, losing the memory is as bad as a store.
void window_memory_detach(Region *region, Call *call) {
  WindowMemory *memory = region->memory;
  program_lock_acquire(&regions_lock);
  watch_end_segment_locked();
  Record record = record_of_call(memory, call, BY_INSTRUCTION, true);
  record.what.bytes = pattern_of((int64_t)region->interval.start, (int64_t)region_range(region).size);
  window_memory_remember(memory, &record);
  vector_clock_drop(record.when.begin.known);
  watch_note_touched(memory);
  remove_region(region);
  program_lock_release(&regions_lock);
}

void window_memory_check_scope(WindowMemory *memory) {
  if (!memory->fixed || !memory->fixed->is_on_stack) return;
  program_lock_acquire(&regions_lock);
  region_is_in_scope(memory->fixed);
  program_lock_release(&regions_lock);
}

// ---- Red zones ----

// The next page may belong to another mapping, which the program is free to use.
void window_memory_add_red_zone(WindowMemory *memory, Range mapped, Call *call) {
  Range zone = {range_end(mapped), min_size(-range_end(mapped) % PAGE_BYTES, RED_ZONE_BYTES)};
  if (!mapped.size || !zone.size || rs_addressable_prefix(zone, true, &call->site) < zone.size) return;
  program_lock_acquire(&regions_lock);
  memory->red_zone = add_region(memory, zone, call);
  memory->red_zone->guarded = mapped;
  program_lock_release(&regions_lock);
}

void window_memory_drop_red_zone(WindowMemory *memory) {
  program_lock_acquire(&regions_lock);
  if (memory->red_zone) remove_region(memory->red_zone);
  memory->red_zone = NULL;
  program_lock_release(&regions_lock);
}

void region_report_overrun(const Region *red_zone, Range range, bool writes, const Site *site) {
  Range memory = red_zone->guarded;
  rs_raise(&(Finding){.fault = writes ? FAULT_WRITE_PAST_WINDOW : FAULT_READ_PAST_WINDOW,
                      .stack = rs_stack_at(site),
                      .numbers = {(int64_t)range.size, (int64_t)(range.start - memory.start), (int64_t)memory.size},
                      .texts = {red_zone->attached_by},
                      .related = {{.label = LABEL_WINDOW_CREATED, .stack = red_zone->attached}}});
}

// ---- A window's life ----

WindowMemory *window_memory_new(Range fixed, uint64_t group, StackId made) {
  WindowMemory *memory = NEW(WindowMemory, 1);
  *memory = (WindowMemory){.base = fixed.start, .group = group, .made = made, .granularity = granularity_for(fixed)};
  program_lock_acquire(&regions_lock);
  watch_note_touched(memory); // so that its first segment ends with the next release
  program_lock_release(&regions_lock);
  return memory;
}

void window_memory_share(WindowMemory *memory) { memory->home = memory; }

WindowMemory *window_memory_new_foreign(WindowMemory *home, Range part, Peer *owner, Call *call) {
  WindowMemory *memory = NEW(WindowMemory, 1);
  *memory = (WindowMemory){.base = part.start, .home = home, .owner = owner};
  window_memory_attach(memory, part, call, false);
  return memory;
}

void window_memory_free(WindowMemory *memory) {
  program_lock_acquire(&regions_lock);
  watch_end_segment_locked();
  window_memory_search(memory);
  while (memory->regions.first) remove_region(RECORD_OF(memory->regions.first, Region, link));
  if (memory->is_remembering) list_remove(&remembering, &memory->in_remembering);
  CHECK(!memory->is_touched);
  program_lock_release(&regions_lock);
  CHECK(!memory->for_owner.count);
  records_free(&memory->for_owner);
  history_free(&memory->history);
  granularity_free(&memory->granularity);
  rs_private_free(memory);
}

void window_memory_set_epoch(WindowMemory *memory, Epoch epoch, bool polls) {
  if (memory->epoch == epoch && memory->polls == polls) return;
  if (memory->granularity.touches) watch_end_segment();
  memory->epoch = epoch;
  memory->polls = polls;
}

StackId window_memory_take_store(WindowMemory *memory) {
  return memory->first_store ? __atomic_exchange_n(&memory->first_store, 0, __ATOMIC_RELAXED) : 0;
}

// ---- The history ----

void window_memory_remember(WindowMemory *memory, const Record *record) {
  if (!memory->is_remembering) list_append(&remembering, &memory->in_remembering);
  memory->is_remembering = true;
  history_add(&memory->history, record);
}

// A record of two blocks becomes two series.
void window_memory_allow(WindowMemory *memory, size_t records) {
  __atomic_add_fetch(&memory->history.allowance, 2 * records, __ATOMIC_RELAXED);
}

void window_memory_add_remote(WindowMemory *memory, const Record *records, size_t count, bool is_last) {
  if (!count) return;
  program_lock_acquire(&regions_lock);
  granularity_note_remote_access(&memory->granularity);
  for (size_t i = 0; i < count; i++) {
    Record record = records[i];
    record.what.bytes.start += (int64_t)memory->base;
    window_memory_remember(memory, &record);
  }
  if (is_last && history_is_due(&memory->history)) window_memory_search(memory);
  program_lock_release(&regions_lock);
}

void window_memories_forget_past(uint64_t group) {
  if (!__atomic_load_n(&remembering.first, __ATOMIC_RELAXED)) return;
  VectorTime now = thread_time();
  program_lock_acquire(&regions_lock);
  for (Link *link = remembering.first, *next; link; link = next) {
    next = link->later;
    WindowMemory *memory = RECORD_OF(link, WindowMemory, in_remembering);
    if (group != ALL_GROUPS && group != memory->group) continue;
    window_memory_search(memory);
    history_forget(&memory->history, &now);
    memory->is_remembering = memory->history.count;
    if (!memory->is_remembering) list_remove(&remembering, link);
  }
  program_lock_release(&regions_lock);
  vector_clock_drop(now.known);
}

// ---- Window memory as the buffer of an MPI call ----

typedef struct {
  Call *call;
  const Buffer *buffer;
  int64_t bytes;
  bool writes;
} BufferUse;

typedef struct {
  const Region *region;
  Record record;
  int64_t bytes_left;
} UseOfRegion;

static bool note_run(Range run, void *context) {
  UseOfRegion *use = context;
  Pattern *bytes = &use->record.what.bytes;
  run.size = min_size(run.size, (size_t)use->bytes_left);
  int64_t start = (int64_t)max_size(run.start, use->region->interval.start);
  int64_t size = (int64_t)min_size(range_end(run), use->region->interval.end) - start;
  if (size > 0 && (!bytes->count || !pattern_absorb(bytes, start, size))) {
    if (bytes->count) watch_add_access(use->region->memory, &use->record);
    *bytes = pattern_of(start, size);
  }
  use->bytes_left -= (int64_t)run.size;
  return use->bytes_left > 0;
}

static bool note_use_of_region(Interval *interval, void *context) {
  const BufferUse *whole = context;
  const Region *region = (const Region *)interval;
  if (region->guarded.size) return false;
  Accessor accessor = has_arg(whole->call, ARG_target_rank) ? BY_ORIGIN_BUFFER : BY_INSTRUCTION;
  UseOfRegion use = {region, record_of_call(region->memory, whole->call, accessor, whole->writes), whole->bytes};
  datatype_each_run(whole->buffer->type, whole->buffer->count, whole->buffer->address, note_run, &use);
  if (use.record.what.bytes.count) watch_add_access(region->memory, &use.record);
  vector_clock_drop(use.record.when.begin.known);
  region->memory->granularity.touches++;
  watch_note_touched(region->memory);
  return false;
}

static void note_buffer(BufferUse use) {
  if (!use.call || use.bytes <= 0) return;
  Range span = datatype_span(use.buffer->type, use.buffer->count, use.buffer->address);
  if (range_end(span) <= lowest || span.start >= highest) return;
  program_lock_acquire(&regions_lock);
  intervals_find(&regions, span, note_use_of_region, &use);
  program_lock_release(&regions_lock);
}

bool watch_buffer_used(Call *call, const Buffer *buffer, bool written) {
  if (intervals_exist(&regions) && !written && !call_is(call, TRAIT_PERSISTENT) && !has_arg(call, ARG_base))
    note_buffer((BufferUse){call, buffer, buffer_bytes(buffer), false});
  return true;
}

// A receive is noted once it is over, since it may well come after what its sender did to the same bytes.
void watch_buffer_received(const Buffer *buffer, int64_t bytes) {
  if (intervals_exist(&regions)) note_buffer((BufferUse){call_current(), buffer, bytes, true});
}
