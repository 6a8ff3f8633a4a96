#include "mpi/rma/races/exposure.h"
#include "mpi/buffers/buffer.h"
#include "mpi/core/handles.h"
#include "mpi/rma/races/verdict.h"
#include "mpi/rma/races/watch.h"
#include <string.h>

Lock exposures_lock;
__attribute__((constructor)) static void enrol_lock(void) { lock_enrol(&exposures_lock, ORDER_MPI_WINDOWS); }
Exposure *exposures;
bool exposures_touched;

// ---- Regions ----

VECTOR_FREE size_t region_reaching(const Exposure *exposure, uintptr_t address) {
  size_t low = 0, high = exposure->region_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    const Range *range = &exposure->regions[middle].range;
    if (range->start + range->size <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

void region_report_lost(Region *region, Fault fault, StackId stack, const char *seen_by) {
  region->lost = true;
  rs_window_gone(region->range);
  Finding finding = {.fault = fault,
                     .stack = stack,
                     .numbers = {(int64_t)region->range.size},
                     .texts = {region->attached_by, seen_by}};
  rs_relate(&finding, (Related){.label = LABEL_EXPOSED, .stack = region->attached});
  rs_raise(&finding);
}

bool region_is_in_scope(Region *region) {
  Call *call = call_current();
  if (region->lost || !region->is_on_stack || !call) return !region->lost;
  Range first = {region->range.start, 1};
  bool is_marked = rs_unmarked_prefix(first, MARK_WATCH_STORES) == 0;
  if (is_marked && (rs_settings()->level == LEVEL_FULL || rs_addressable_prefix(first, false, &call->site)))
    return true;
  watch_disarm(region);
  region_report_lost(region, FAULT_WINDOW_MEMORY_GONE, call_stack(call), call_name(call));
  return false;
}

static void rearm_all(void) {
  watch_close_runs();
  for (Exposure *exposure = exposures; exposure; exposure = exposure->next) {
    watch_rearm(exposure);
    if (history_is_due(&exposure->history)) exposure_search(exposure);
  }
}

void exposures_rearm(void) {
  lock_acquire(&exposures_lock);
  rearm_all();
  lock_release(&exposures_lock);
}

bool exposures_were_touched(void) {
  return exposures_touched && __atomic_exchange_n(&exposures_touched, false, __ATOMIC_RELAXED);
}

void exposure_attach(Exposure *exposure, Range range, Call *call, bool is_programs) {
  if (!range.size) return;
  Region region = {range, call_stack(call), call_name(call), is_programs,
                   .is_on_stack = rs_place_of(range.start, &call->site).kind == PLACE_STACK};
  lock_acquire(&exposures_lock);
  if (exposure->region_count == exposure->region_room) {
    exposure->region_room = 2 * exposure->region_room + 1;
    exposure->regions = rs_private_resize(exposure->regions, exposure->region_room * sizeof region);
  }
  size_t index = region_reaching(exposure, range.start);
  Region *slot = exposure->regions + index;
  memmove(slot + 1, slot, (exposure->region_count++ - index) * sizeof region);
  *slot = region;
  if (is_programs) rs_window_made(range, region.attached, region.attached_by);
  watch_arm(slot);
  lock_release(&exposures_lock);
}

bool exposure_overlaps(Exposure *exposure, Range range, StackId *attached) {
  lock_acquire(&exposures_lock);
  size_t index = region_reaching(exposure, range.start);
  bool overlaps =
      range.size && index < exposure->region_count && exposure->regions[index].range.start < range.start + range.size;
  if (overlaps) *attached = exposure->regions[index].attached;
  lock_release(&exposures_lock);
  return overlaps;
}

static void withdraw(Region *region) {
  if (!region_is_in_scope(region)) return;
  watch_disarm(region);
  if (region->is_programs) rs_window_gone(region->range);
  region->lost = true;
}

static Record record_of_call(const Exposure *exposure, Call *call, Agent agent, bool writes) {
  Moment now = moment_now();
  return (Record){{.stack = call_stack(call),
                   .strand = stamp_strand(now.now),
                   .function = call->contract->id,
                   .agent = agent,
                   .epoch = exposure->epoch,
                   .flags = writes ? FOOTPRINT_WRITES : 0},
                  {.begin = now, .end = now.now}};
}

bool exposure_detach(Exposure *exposure, uintptr_t start, Call *call) {
  lock_acquire(&exposures_lock);
  rearm_all();
  size_t index = region_reaching(exposure, start);
  bool found = index < exposure->region_count && exposure->regions[index].range.start == start;
  if (found) {
    Region *region = exposure->regions + index;
    // To a remote access that may still be under way, losing the memory is as bad as a store.
    Record record = record_of_call(exposure, call, BY_INSTRUCTION, true);
    record.what.bytes = pattern_of((int64_t)start, (int64_t)region->range.size);
    history_add(&exposure->history, &record);
    clock_drop(record.when.begin.known);
    withdraw(region);
    memmove(region, region + 1, (--exposure->region_count - index) * sizeof *region);
  }
  lock_release(&exposures_lock);
  return found;
}

void exposure_check_scope(Exposure *exposure) {
  if (!exposure->base || !exposure->region_count || !exposure->regions[0].is_on_stack) return;
  lock_acquire(&exposures_lock);
  region_is_in_scope(exposure->regions);
  lock_release(&exposures_lock);
}

// ---- An exposure's life ----

Exposure *exposure_new(uintptr_t base, StackId made) {
  Exposure *exposure = NEW(Exposure, 1);
  exposure->base = base;
  exposure->made = made;
  watch_begin(exposure);
  lock_acquire(&exposures_lock);
  exposure->next = exposures;
  exposures = exposure;
  lock_release(&exposures_lock);
  return exposure;
}

void exposure_free(Exposure *exposure) {
  lock_acquire(&exposures_lock);
  rearm_all();
  exposure_search(exposure);
  Exposure **link = &exposures;
  while (*link != exposure) link = &(*link)->next;
  *link = exposure->next;
  for (size_t i = 0; i < exposure->region_count; i++) withdraw(&exposure->regions[i]);
  lock_release(&exposures_lock);
  history_free(&exposure->history);
  rs_private_free(exposure->regions);
  rs_private_free(exposure->disarmed);
  rs_private_free(exposure->contested);
  rs_private_free(exposure);
}

void exposure_set_epoch(Exposure *exposure, Epoch epoch, bool polls) {
  if (exposure->epoch == epoch && exposure->polls == polls) return;
  lock_acquire(&exposures_lock);
  if (exposure->touches) rearm_all();
  exposure->epoch = epoch;
  exposure->polls = polls;
  lock_release(&exposures_lock);
}

StackId exposure_take_store(Exposure *exposure) {
  return exposure->first_store ? __atomic_exchange_n(&exposure->first_store, 0, __ATOMIC_RELAXED) : 0;
}

void exposure_add_remote(Exposure *exposure, const Record *records, size_t count) {
  if (!count) return;
  lock_acquire(&exposures_lock);
  if (!exposure->is_accessed) watch_unsettle(exposure);
  exposure->is_accessed = true;
  for (size_t i = 0; i < count; i++) {
    Record record = records[i];
    record.what.bytes.start += (int64_t)exposure->base;
    history_add(&exposure->history, &record);
  }
  if (history_is_due(&exposure->history)) exposure_search(exposure);
  lock_release(&exposures_lock);
}

void exposure_forget_past(Exposure *exposure) {
  Moment now = moment_now();
  lock_acquire(&exposures_lock);
  exposure_search(exposure);
  history_forget(&exposure->history, &now);
  lock_release(&exposures_lock);
  clock_drop(now.known);
}

// ---- Window memory as the buffer of an MPI call ----

typedef struct {
  Exposure *exposure;
  Record record;
  int64_t bytes_left;
} BufferUse;

static bool note_buffer_run(Range run, void *context) {
  BufferUse *use = context;
  Pattern *bytes = &use->record.what.bytes;
  int64_t size = smaller((int64_t)run.size, use->bytes_left);
  if (!bytes->count || !pattern_absorb(bytes, (int64_t)run.start, size)) {
    if (bytes->count) watch_note(use->exposure, &use->record);
    *bytes = pattern_of((int64_t)run.start, size);
  }
  use->bytes_left -= size;
  return use->bytes_left > 0;
}

static void note_buffer(Call *call, const Buffer *buffer, int64_t bytes, bool writes) {
  Range span = datatype_span(buffer->type, buffer->count, buffer->address);
  Agent agent = has_arg(call, ARG_target_rank) ? BY_ORIGIN : BY_INSTRUCTION;
  lock_acquire(&exposures_lock);
  for (Exposure *exposure = exposures; exposure; exposure = exposure->next) {
    size_t index = region_reaching(exposure, span.start);
    if (index == exposure->region_count || exposure->regions[index].range.start >= span.start + span.size) continue;
    BufferUse use = {exposure, record_of_call(exposure, call, agent, writes), bytes};
    datatype_each_run(buffer->type, buffer->count, buffer->address, note_buffer_run, &use);
    watch_note(exposure, &use.record);
    clock_drop(use.record.when.begin.known);
    exposure->touches++;
    exposures_touched = true;
  }
  lock_release(&exposures_lock);
}

bool exposures_note_use(Call *call, const Buffer *buffer, bool written) {
  if (exposures && !written && !call_is(call, TRAIT_PERSISTENT) && !has_arg(call, ARG_base))
    note_buffer(call, buffer, buffer_bytes(buffer), false);
  return true;
}

// A receive is noted once it is over, since it may well come after what its sender did to the same bytes.
void exposures_note_received(const Buffer *buffer, int64_t bytes) {
  Call *call = call_current();
  if (exposures && call && bytes > 0) note_buffer(call, buffer, bytes, true);
}
