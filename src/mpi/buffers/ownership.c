// Owned bytes carry a mark in the shadow, which answers "is any of this owned?" and makes the program's accesses call
// us. The sets of intervals are searched only to name the owner, and to keep the marks of send buffers that share
// bytes.
#include "mpi/buffers/ownership.h"
#include "base/intervals.h"
#include "base/pool.h"
#include "mpi/buffers/checksum.h"
#include "mpi/buffers/devices.h"
#include "mpi/buffers/undefined.h"

// Of a buffer in its thread's stack.
typedef struct {
  Interval interval;
  Intervals *set;
  Owned *owned;
  const uintptr_t *return_slot; // of the frame that holds it
  uintptr_t return_address;
} InStack;

struct Owned {
  Interval in_memory;
  Owned *next; // of the same operation
  Buffer buffer;
  const char *function;
  StackId started;
  uint8_t access;  // an Access
  bool is_watched; // marked and in the sets: until its finding, or its release
  bool is_lost;
  bool is_shared; // some of its bytes were marked already
  uint64_t checksum;
  InStack *in_stack;
};

enum { BOTH_MARKS = MARK_SENDING | MARK_RECEIVING };
static const uintptr_t LARGEST_STACK = 1UL << 36;

ENROLLED_LOCK(lock, ORDER_MPI_TABLES)
static Pool pool, stack_pool;
static bool stores_are_seen;
static Intervals watched[2]; // by Access
static size_t shared_count[2];
static Range unmarked[2];                 // where a release may have taken the marks of other buffers
static THREAD_LOCAL Intervals *own_stack; // outlives the thread, as its operations may

static unsigned mark_of(Access access) { return access == ACCESS_READ ? MARK_SENDING : MARK_RECEIVING; }
static Range span_of(const Owned *owned) {
  return (Range){owned->in_memory.start, owned->in_memory.end - owned->in_memory.start};
}
static bool each_run(const Buffer *buffer, RunVisitor *visit, void *context) {
  return datatype_each_run(buffer->type, buffer->count, buffer->address, visit, context);
}

static Owned *find(Access access, Range range, bool (*test)(Interval *, void *), const void *context) {
  COUNT(OWNER_SEARCHES);
  return (Owned *)intervals_find(&watched[access], range, test, (void *)context);
}

// ---- Marks ----

static bool mark_run(Range run, void *marks) { return rs_mark(run, *(unsigned *)marks), true; }
static bool unmark_run(Range run, void *marks) { return rs_unmark(run, *(unsigned *)marks), true; }
static bool run_is_unmarked(Range run, void *marks) { return rs_unmarked_prefix(run, *(unsigned *)marks) == run.size; }

__attribute__((noinline)) static void change_marks_of_runs(const Owned *owned, bool sets) {
  const Buffer *buffer = &owned->buffer;
  unsigned marks = mark_of(owned->access);
  Runs runs;
  StridedRun room;
  if (datatype_runs(buffer->type, buffer->count, buffer->address, &runs, &room))
    (sets ? rs_mark_runs : rs_unmark_runs)(span_of(owned), &runs, marks);
  else each_run(buffer, sets ? mark_run : unmark_run, &marks);
}

INLINE void change_marks(const Owned *owned, bool sets) {
  if (datatype_is_one_run(owned->buffer.type, owned->buffer.count))
    (sets ? rs_mark : rs_unmark)(span_of(owned), mark_of(owned->access));
  else change_marks_of_runs(owned, sets);
}

static bool mark_again(Interval *node, void *unused __attribute__((unused))) {
  change_marks((Owned *)node, true);
  return false;
}

static bool is_same_buffer(Interval *node, void *context) {
  const Buffer *a = &((Owned *)node)->buffer, *b = context;
  return a->address == b->address && a->count == b->count && a->type == b->type;
}

static Owned *twin_of(const Owned *owned) {
  return find(owned->access, (Range){owned->in_memory.start, 1}, is_same_buffer, &owned->buffer);
}

// Buffers that share bytes, such as the faces of a block, are mostly released by one call. So the marks of those that
// stay are put back only when that call ends, or before they are looked at.
INLINE void restore_marks(Access access) {
  if (LIKELY(!unmarked[access].size)) return;
  if (watched[access].count) find(access, unmarked[access], mark_again, NULL);
  unmarked[access].size = 0;
}

void ownership_restore_marks(void) {
  if (LIKELY(!(unmarked[ACCESS_READ].size | unmarked[ACCESS_WRITE].size))) return;
  program_lock_acquire(&lock);
  restore_marks(ACCESS_READ);
  restore_marks(ACCESS_WRITE);
  program_lock_release(&lock);
}

// Pending sends of exactly the same bytes leave the marks to the last of them, so that their number costs nothing.
__attribute__((noinline)) static void unmark_shared(const Owned *owned) {
  shared_count[owned->access] -= owned->is_shared;
  if (twin_of(owned)) return;
  Range span = span_of(owned), *hull = &unmarked[owned->access];
  if (!ranges_overlap(*hull, span)) restore_marks(owned->access);
  change_marks(owned, false);
  *hull = hull->size ? range_hull(*hull, span) : span;
}

INLINE void stop_watching(Owned *owned) {
  if (!owned->is_watched) return;
  owned->is_watched = false;
  intervals_remove(&watched[owned->access], &owned->in_memory);
  if (owned->in_stack) {
    intervals_remove(owned->in_stack->set, &owned->in_stack->interval);
    pool_give(&stack_pool, owned->in_stack);
  }
  if (UNLIKELY(shared_count[owned->access])) unmark_shared(owned);
  else change_marks(owned, false);
}

// ---- Findings ----

static Related start_of(const Owned *owned) {
  return (Related){.label = LABEL_OPERATION_STARTED, .stack = owned->started, .text = owned->function};
}

// One finding stands for all pending operations on these very bytes.
static Finding give_up_on(Owned *owned, Fault fault, bool is_lost) {
  for (Owned *same = owned; same; same = twin_of(owned)) {
    same->is_lost = is_lost;
    stop_watching(same);
  }
  restore_marks(owned->access);
  return (Finding){.fault = fault,
                   .numbers = {buffer_bytes(&owned->buffer)},
                   .texts = {owned->function, argument_names[owned->buffer.name],
                             owned->access == ACCESS_READ ? "send" : "receive"}};
}

// ---- The program touches owned bytes ----

typedef struct {
  Range range;
  Touch touch;
  unsigned marks;
  const Site *site;
} Touching;

static bool run_misses(Range run, void *range) { return !ranges_overlap(run, *(Range *)range); }

static bool has_byte_in(Interval *node, void *range) { return !each_run(&((Owned *)node)->buffer, run_misses, range); }

static bool report_one_touch(Touching *touching, Access access) {
  static const Fault faults[] = {[TOUCH_LOAD] = FAULT_OWNED_BUFFER_READ,
                                 [TOUCH_STORE] = FAULT_OWNED_BUFFER_WRITTEN,
                                 [TOUCH_FREE] = FAULT_OWNED_BUFFER_FREED};
  Finding finding;
  program_lock_acquire(&lock);
  Owned *owned = find(access, touching->range, has_byte_in, &touching->range);
  if (owned) {
    finding = give_up_on(owned, faults[touching->touch], touching->touch == TOUCH_FREE);
    finding.numbers[1] = (int64_t)touching->range.size;
    finding.numbers[2] = (int64_t)(touching->range.start - owned->buffer.address);
    rs_relate(&finding, start_of(owned));
    // Whether the data has come is unknown, and its use is the same fault.
    if (touching->touch == TOUCH_LOAD) buffer_excuse_undefined(&owned->buffer);
  }
  program_lock_release(&lock);
  if (!owned) return false;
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

__attribute__((constructor)) static void watch_touches(void) {
  rs_on_touch(BOTH_MARKS, on_touch);
  stores_are_seen = rs_settings()->level != LEVEL_CALLS;
}

// ---- Another operation wants them ----

static bool overlaps_buffer(Interval *node, void *buffer) { return buffers_overlap(&((Owned *)node)->buffer, buffer); }

INLINE bool is_marked(const Buffer *buffer, unsigned marks, const Site *site) {
  if (LIKELY(buffer_lacks(buffer, marks))) return false;
  unsigned found = buffer_inspect(buffer, buffer->address, ACCESS_READ, site);
  return found & FOUND_SUSPECT ? !each_run(buffer, run_is_unmarked, &marks) : found & marks;
}

__attribute__((noinline)) static bool report_reuse(Call *call, const Buffer *buffer, Access access) {
  Finding finding;
  program_lock_acquire(&lock);
  Owned *owned = find(ACCESS_WRITE, buffer_span(buffer), overlaps_buffer, buffer);
  if (!owned && access == ACCESS_WRITE) owned = find(ACCESS_READ, buffer_span(buffer), overlaps_buffer, buffer);
  if (owned) {
    finding = give_up_on(owned, FAULT_OWNED_BUFFER_REUSED, false);
    finding.texts[3] = call_name(call);
    finding.texts[4] = argument_names[buffer->name];
    rs_relate(&finding, start_of(owned));
  }
  program_lock_release(&lock);
  if (!owned) return false;
  rs_locate(&finding, buffer->address, &call->site);
  call_raise(call, &finding);
  return true;
}

bool ownership_check_unowned(Call *call, const Buffer *buffer, Access access) {
  unsigned marks = access == ACCESS_WRITE ? BOTH_MARKS : MARK_RECEIVING;
  if (LIKELY(buffer_lacks(buffer, marks))) return true;
  return devices_check_no_pending_copy(call, buffer, access) &&
         (!is_marked(buffer, marks, &call->site) || !report_reuse(call, buffer, access));
}

// ---- Their stack frame ends ----

// Finding the frame takes a walk of the stack, and a loop asks for the same few again and again.
__attribute__((noinline)) static const uintptr_t *return_slot_above(uintptr_t address, Call *call) {
  enum { REMEMBERED = 32 };
  static THREAD_LOCAL struct {
    uintptr_t sp, return_address;
    const uintptr_t *slot;
    uintptr_t address;
    StackId stack;
  } remembered[REMEMBERED];
  __typeof__(*remembered) *known = &remembered[hash_words(address, call_stack(call)) % REMEMBERED];
  if (known->address == address && known->stack == call->stack && known->sp == call->site.sp &&
      *known->slot == known->return_address)
    return known->slot;
  Frame frame;
  if (!rs_frame_holding(address, &call->site, &frame) || !frame.return_slot) return NULL;
  const uintptr_t *slot = (const uintptr_t *)frame.return_slot;
  *known = (__typeof__(*known)){call->site.sp, *slot, slot, address, call->stack};
  return slot;
}

__attribute__((noinline)) static void watch_frame(Owned *owned, const uintptr_t *return_slot) {
  if (!own_stack) own_stack = NEW(Intervals, 1);
  owned->in_stack = pool_take(&stack_pool, sizeof(InStack));
  *owned->in_stack =
      (InStack){{owned->in_memory.start, owned->in_memory.end}, own_stack, owned, return_slot, *return_slot};
  intervals_add(own_stack, &owned->in_stack->interval);
}

// The stack pointer alone does not tell: the program may have moved to a coroutine's stack.
static bool frame_has_ended(const Owned *owned, Call *call) {
  const Site *site = &call->site;
  Range first = {owned->in_memory.start, 1};
  // Where calls do not push the return address, the next frame in that place may leave the old one as it was.
  const uintptr_t *slot = HAS_LINK_REGISTER ? return_slot_above(first.start, call) : NULL;
  if (slot && slot != owned->in_stack->return_slot) return true;
  return *owned->in_stack->return_slot != owned->in_stack->return_address ||
         rs_unmarked_prefix(first, mark_of(owned->access)) == first.size ||
         (first.start < site->sp && rs_place_of(first.start, site).kind == PLACE_DEAD_STACK);
}

// Frames end from the lowest address up, so only the lowest buffer needs a look.
__attribute__((noinline)) static bool report_ended_frame(Call *call) {
  Finding finding;
  program_lock_acquire(&lock);
  restore_marks(ACCESS_READ);
  restore_marks(ACCESS_WRITE);
  Interval *lowest = intervals_lowest(own_stack);
  Owned *owned = lowest ? ((InStack *)lowest)->owned : NULL;
  bool has_ended = owned && frame_has_ended(owned, call);
  if (has_ended) {
    finding = give_up_on(owned, FAULT_OWNED_BUFFER_OUT_OF_SCOPE, true);
    finding.stack = owned->started;
  }
  program_lock_release(&lock);
  if (!has_ended) return false;
  rs_relate(&finding, (Related){.label = LABEL_STILL_PENDING, .stack = call_stack(call), .text = call_name(call)});
  rs_raise(&finding);
  return true;
}

void ownership_check_frames(Call *call) {
  while (own_stack && intervals_exist(own_stack) && report_ended_frame(call)) continue;
}

// ---- A send buffer changes unseen, at --level=calls ----

static bool has_checksum(Access access) { return UNLIKELY(!stores_are_seen) && access == ACCESS_READ; }

__attribute__((noinline)) static void check_unchanged(Owned *owned, Call *call) {
  if (checksum_holds(&owned->buffer, owned->checksum, &call->site)) return;
  program_lock_acquire(&lock);
  Finding finding = give_up_on(owned, FAULT_OWNED_BUFFER_CHANGED, false);
  program_lock_release(&lock);
  finding.stack = owned->started;
  rs_relate(&finding,
            (Related){.label = LABEL_OPERATION_COMPLETED, .stack = call_stack(call), .text = call_name(call)});
  rs_raise(&finding);
}

// ---- Taking and releasing ----

// Returns whether a pending operation on the very same bytes has marked them already.
__attribute__((noinline)) static bool note_sharing(Owned *owned, const Site *site) {
  if (world.concurrent || unmarked[owned->access].size) owned->buffer.absent = 0; // marks may have come since its check
  restore_marks(owned->access);
  owned->is_shared =
      intervals_exist(&watched[owned->access]) && is_marked(&owned->buffer, mark_of(owned->access), site);
  shared_count[owned->access] += owned->is_shared;
  return owned->is_shared && twin_of(owned);
}

void ownership_take(Owned **list, Call *call, const Buffer *buffer, Access access) {
  Range span = buffer->type ? buffer_span(buffer) : (Range){0};
  if (!span.size || call->reported) return; // a buffer that is at fault already has had its finding
  const uintptr_t *return_slot =
      span.start - call->site.sp < LARGEST_STACK ? return_slot_above(span.start, call) : NULL;
  StackId started = call_stack(call);
  uint64_t checksum = has_checksum(access) ? checksum_of(buffer) : 0;
  datatype_hold(buffer->type);

  program_lock_acquire(&lock);
  Owned *owned = pool_take(&pool, sizeof *owned);
  owned->in_memory.start = span.start, owned->in_memory.end = range_end(span);
  owned->next = *list;
  owned->buffer = *buffer;
  owned->function = call_name(call), owned->started = started;
  owned->access = access;
  owned->is_watched = true, owned->is_lost = owned->is_shared = false;
  owned->checksum = checksum;
  owned->in_stack = NULL;
  bool is_alone = buffer_lacks(buffer, mark_of(access)) && !world.concurrent && !unmarked[access].size;
  if (LIKELY(is_alone) || !note_sharing(owned, &call->site)) change_marks(owned, true);
  intervals_add(&watched[access], &owned->in_memory);
  if (return_slot) watch_frame(owned, return_slot);
  program_lock_release(&lock);
  *list = owned;
}

bool ownership_release(Owned **list, Call *call) {
  bool intact = true;
  while (*list) {
    Owned *owned = *list;
    Datatype *type = owned->buffer.type;
    *list = owned->next;
    if (has_checksum(owned->access) && call && owned->is_watched) check_unchanged(owned, call);
    program_lock_acquire(&lock);
    intact &= !owned->is_lost;
    stop_watching(owned);
    pool_give(&pool, owned);
    program_lock_release(&lock);
    datatype_drop(type);
  }
  return intact;
}
