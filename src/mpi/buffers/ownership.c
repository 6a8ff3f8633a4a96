// Owned bytes carry a mark in the shadow, which answers "is any of this owned?" and makes the program's accesses call
// us. The trees are searched only to name the owner, and to keep the marks of send buffers that share bytes.
#include "mpi/buffers/ownership.h"
#include "base/intervals.h"
#include <string.h>

// Pending operations that send exactly the same bytes share one region, so that their number costs nothing.
typedef struct Region {
  Interval in_memory, in_stack;
  Buffer buffer;
  Access access;
  Owned *owners;
  bool is_watched; // marked and in the trees: until its finding, or its last release
  bool is_lost;
  bool is_shared;         // some of its bytes were marked already
  Intervals *stack;       // those in its thread's stack, if it lies there
  uintptr_t *return_slot; // of the frame that holds it
  uintptr_t return_address;
  uint64_t checksum;
} Region;

struct Owned {
  Owned *next; // of the same operation
  Owned *next_owner, **link_to_owner;
  Region *region;
  const char *function;
  StackId started;
  Name name;
};

enum { BOTH_MARKS = MARK_SENDING | MARK_RECEIVING };
static const uintptr_t LARGEST_STACK = 1UL << 36;

ENROLLED_LOCK(lock, ORDER_MPI_TABLES)
static Intervals regions[2]; // by Access
static size_t shared_regions;
static THREAD_LOCAL Intervals *own_stack; // outlives the thread, as its operations may

static unsigned mark_of(Access access) { return access == ACCESS_READ ? MARK_SENDING : MARK_RECEIVING; }
static Range span_of(const Buffer *buffer) { return datatype_span(buffer->type, buffer->count, buffer->address); }
static bool each_run(const Buffer *buffer, RunVisitor *visit, void *context) {
  return datatype_each_run(buffer->type, buffer->count, buffer->address, visit, context);
}

static bool mark_run(Range run, void *marks) { return rs_mark(run, *(unsigned *)marks), true; }
static bool unmark_run(Range run, void *marks) { return rs_unmark(run, *(unsigned *)marks), true; }
static bool run_is_unmarked(Range run, void *marks) { return rs_unmarked_prefix(run, *(unsigned *)marks) == run.size; }

static bool mark_again(Interval *node, void *marks) { return !each_run(&((Region *)node)->buffer, mark_run, marks); }

static void stop_watching(Region *region) {
  if (!region->is_watched) return;
  unsigned marks = mark_of(region->access);
  region->is_watched = false;
  intervals_remove(&regions[region->access], &region->in_memory);
  if (region->stack) intervals_remove(region->stack, &region->in_stack);
  each_run(&region->buffer, unmark_run, &marks);
  if (shared_regions) intervals_find(&regions[region->access], span_of(&region->buffer), mark_again, &marks);
  shared_regions -= region->is_shared;
}

static Related start_of(const Region *region) {
  return (Related){
      .label = LABEL_OPERATION_STARTED, .stack = region->owners->started, .text = region->owners->function};
}

static Finding finding_about(const Region *region, Fault fault) {
  return (Finding){.fault = fault,
                   .numbers = {buffer_bytes(&region->buffer)},
                   .texts = {region->owners->function, argument_names[region->owners->name],
                             region->access == ACCESS_READ ? "send" : "receive"}};
}

// ---- The program touches owned bytes ----

typedef struct {
  Range range;
  Touch touch;
  unsigned marks;
  const Site *site;
} Touching;

static bool run_misses(Range run, void *context) {
  const Range *range = context;
  return run.start >= range->start + range->size || range->start >= run.start + run.size;
}

static bool has_byte_in(Interval *node, void *range) { return !each_run(&((Region *)node)->buffer, run_misses, range); }

static bool report_one_touch(Touching *touching, Access access) {
  static const Fault faults[] = {[TOUCH_LOAD] = FAULT_OWNED_BUFFER_READ,
                                 [TOUCH_STORE] = FAULT_OWNED_BUFFER_WRITTEN,
                                 [TOUCH_FREE] = FAULT_OWNED_BUFFER_FREED};
  Finding finding;
  lock_acquire(&lock);
  Region *region = (Region *)intervals_find(&regions[access], touching->range, has_byte_in, &touching->range);
  if (region) {
    finding = finding_about(region, faults[touching->touch]);
    finding.numbers[1] = (int64_t)touching->range.size;
    finding.numbers[2] = (int64_t)(touching->range.start - region->buffer.address);
    rs_relate(&finding, start_of(region));
    region->is_lost = touching->touch == TOUCH_FREE;
    stop_watching(region);
  }
  lock_release(&lock);
  if (!region) return false;
  finding.stack = rs_stack_at(touching->site);
  rs_locate(&finding, touching->range.start, touching->site);
  rs_raise(&finding);
  return true;
}

static void report_touches(void *context) {
  Touching *touching = context;
  for (Access access = ACCESS_READ; access <= ACCESS_WRITE; access++)
    while ((touching->marks & mark_of(access)) && report_one_touch(touching, access)) continue;
}

__attribute__((target("general-regs-only"))) static void on_touch(Range range, Touch touch, unsigned marks,
                                                                  const Site *site) {
  rs_with_vectors_saved(report_touches, &(Touching){range, touch, marks, site});
}

__attribute__((constructor)) static void watch_touches(void) { rs_on_touch(BOTH_MARKS, on_touch); }

// ---- Another operation wants them ----

static bool overlaps_buffer(Interval *node, void *buffer) { return buffers_overlap(&((Region *)node)->buffer, buffer); }

static bool is_marked(const Buffer *buffer, unsigned marks) {
  Range span = span_of(buffer);
  if (buffer_is_compact(buffer, span) && run_is_unmarked(span, &marks)) return false;
  return !each_run(buffer, run_is_unmarked, &marks);
}

static bool any_in(Access access) { return intervals_exist(&regions[access]); }

bool ownership_check_unowned(Call *call, const Buffer *buffer, Access access) {
  unsigned marks =
      (any_in(ACCESS_WRITE) ? MARK_RECEIVING : 0) | (access == ACCESS_WRITE && any_in(ACCESS_READ) ? MARK_SENDING : 0);
  if (!marks || !is_marked(buffer, marks)) return true;
  Finding finding;
  lock_acquire(&lock);
  Region *region = (Region *)intervals_find(&regions[ACCESS_WRITE], span_of(buffer), overlaps_buffer, (void *)buffer);
  if (!region && access == ACCESS_WRITE)
    region = (Region *)intervals_find(&regions[ACCESS_READ], span_of(buffer), overlaps_buffer, (void *)buffer);
  if (region) {
    finding = finding_about(region, FAULT_OWNED_BUFFER_REUSED);
    finding.texts[3] = call_name(call);
    finding.texts[4] = argument_names[buffer->name];
    rs_relate(&finding, start_of(region));
    stop_watching(region);
  }
  lock_release(&lock);
  if (!region) return true;
  rs_locate(&finding, buffer->address, &call->site);
  call_raise(call, &finding);
  return false;
}

// ---- Their stack frame ends ----

static void watch_frame(Region *region, Place place) {
  if (!own_stack) own_stack = NEW(Intervals, 1);
  region->stack = own_stack;
  region->return_slot = (uintptr_t *)place.start - 1;
  region->return_address = *region->return_slot;
  region->in_stack = region->in_memory;
  intervals_add(own_stack, &region->in_stack);
}

// The stack pointer alone does not tell: the program may have moved to a coroutine's stack.
static bool frame_has_ended(const Region *region, const Site *site) {
  Range first = {region->in_stack.start, 1};
  return *region->return_slot != region->return_address ||
         rs_unmarked_prefix(first, mark_of(region->access)) == first.size ||
         (first.start < site->sp && rs_place_of(first.start, site).kind == PLACE_DEAD_STACK);
}

// Frames end from the lowest address up, so only the lowest region needs a look.
void ownership_check_frames(Call *call) {
  while (own_stack && intervals_exist(own_stack)) {
    Finding finding;
    lock_acquire(&lock);
    Interval *lowest = intervals_lowest(own_stack);
    Region *region = lowest ? (Region *)((char *)lowest - offsetof(Region, in_stack)) : NULL;
    bool has_ended = region && frame_has_ended(region, &call->site);
    if (has_ended) {
      finding = finding_about(region, FAULT_OWNED_BUFFER_OUT_OF_SCOPE);
      finding.stack = region->owners->started;
      region->is_lost = true;
      stop_watching(region);
    }
    lock_release(&lock);
    if (!has_ended) return;
    rs_relate(&finding, (Related){.label = LABEL_STILL_PENDING, .stack = call_stack(call), .text = call_name(call)});
    rs_raise(&finding);
  }
}

// ---- A send buffer changes unseen, at --level=calls ----

static uint64_t stir(uint64_t sum, const char *bytes, size_t size) {
  uint64_t word = 0;
  memcpy(&word, bytes, size);
  return ((sum << 31 | sum >> 33) + word) * 0x9e3779b97f4a7c15U;
}

static bool add_to_checksum(Range run, void *context) {
  enum { WORD = sizeof(uint64_t), LANES = 8, ROUND = LANES * WORD }; // independent, so that the multiplications overlap
  uint64_t *sum = context, lanes[LANES] = {0};
  const char *at = (const char *)run.start, *end = at + run.size;
  for (; end - at >= ROUND; at += ROUND) {
#pragma GCC unroll 8
    for (size_t i = 0; i < LANES; i++) lanes[i] = stir(lanes[i], at + i * WORD, WORD);
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < LANES; i++) *sum = stir(*sum, (const char *)&(uint64_t){lanes[i]}, WORD);
  for (; end - at >= WORD; at += WORD) *sum = stir(*sum, at, WORD);
  for (; at < end; at++) *sum = stir(*sum, at, 1);
  return true;
}

static bool has_checksum(const Region *region) {
  return region->access == ACCESS_READ && rs_settings()->level == LEVEL_CALLS;
}

static uint64_t checksum_of(const Buffer *buffer) {
  uint64_t sum = 0;
  each_run(buffer, add_to_checksum, &sum);
  return sum;
}

static bool run_is_readable(Range run, void *site) { return rs_addressable_prefix(run, false, site) == run.size; }

static void check_unchanged(Region *region, Call *call) {
  if (each_run(&region->buffer, run_is_readable, &call->site) && checksum_of(&region->buffer) == region->checksum)
    return;
  lock_acquire(&lock);
  Finding finding = finding_about(region, FAULT_OWNED_BUFFER_CHANGED);
  finding.stack = region->owners->started;
  stop_watching(region);
  lock_release(&lock);
  rs_relate(&finding,
            (Related){.label = LABEL_OPERATION_COMPLETED, .stack = call_stack(call), .text = call_name(call)});
  rs_raise(&finding);
}

// ---- Taking and releasing ----

static bool is_same_buffer(Interval *node, void *context) {
  const Buffer *a = &((Region *)node)->buffer, *b = context;
  return a->address == b->address && a->count == b->count && a->type == b->type;
}

static Region *new_region(const Buffer *buffer, Access access, bool is_shared, Place place) {
  Range span = span_of(buffer);
  unsigned marks = mark_of(access);
  Region *region = NEW(Region, 1);
  *region = (Region){.in_memory = {span.start, span.start + span.size},
                     .buffer = *buffer,
                     .access = access,
                     .is_watched = true,
                     .is_shared = is_shared};
  datatype_hold(buffer->type);
  shared_regions += is_shared;
  intervals_add(&regions[access], &region->in_memory);
  each_run(buffer, mark_run, &marks);
  if (place.kind == PLACE_STACK && place.start > span.start) watch_frame(region, place);
  if (has_checksum(region)) region->checksum = checksum_of(buffer);
  return region;
}

void ownership_take(Owned **list, Call *call, const Buffer *buffer, Access access) {
  if (!buffer_bytes(buffer) || call->reported) return; // a buffer that is at fault already has had its finding
  Range span = span_of(buffer);
  Place place = span.start - call->site.sp < LARGEST_STACK ? rs_place_of(span.start, &call->site) : (Place){0};
  Owned *owned = NEW(Owned, 1);
  *owned = (Owned){.next = *list, .function = call_name(call), .started = call_stack(call), .name = buffer->name};
  *list = owned;

  lock_acquire(&lock);
  bool is_shared = any_in(access) && is_marked(buffer, mark_of(access));
  Region *region =
      is_shared ? (Region *)intervals_find(&regions[access], (Range){span.start, 1}, is_same_buffer, (void *)buffer)
                : NULL;
  if (!region) region = new_region(buffer, access, is_shared, place);
  owned->region = region;
  owned->next_owner = region->owners;
  owned->link_to_owner = &region->owners;
  if (region->owners) region->owners->link_to_owner = &owned->next_owner;
  region->owners = owned;
  lock_release(&lock);
}

static bool release_one(Owned *owned, Call *call) {
  Region *region = owned->region;
  if (call && region->is_watched && has_checksum(region) && region->owners == owned && !owned->next_owner)
    check_unchanged(region, call);
  lock_acquire(&lock);
  *owned->link_to_owner = owned->next_owner;
  if (owned->next_owner) owned->next_owner->link_to_owner = owned->link_to_owner;
  bool was_last = !region->owners, is_intact = !region->is_lost;
  if (was_last) stop_watching(region);
  lock_release(&lock);
  if (was_last) {
    datatype_drop(region->buffer.type);
    rs_private_free(region);
  }
  rs_private_free(owned);
  return is_intact;
}

bool ownership_release(Owned **list, Call *call) {
  bool intact = true;
  while (*list) {
    Owned *owned = *list;
    *list = owned->next;
    intact &= release_one(owned, call);
  }
  return intact;
}
