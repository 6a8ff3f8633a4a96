// Host memory carries the marks that MPI's operations use too, so that the program's accesses call us. Device memory
// needs none: only MPI and copies reach it, and they ask.
#include "runtime/devices/pending.h"
#include "runtime/base/thread.h"

typedef struct {
  Interval in_memory;
  Link in_queue;
  CopyQueue *queue;
  uint64_t ticket;
  CopyOperand operand;
  unsigned marks; // that it has set
} Pending;

Lock pending_lock;
THREAD_LOCAL int in_stream_order;
static Intervals all_pending;
static uint64_t last_ticket;

static Pending *first_in(const CopyQueue *queue) {
  return queue->copies.first ? RECORD_OF(queue->copies.first, Pending, in_queue) : NULL;
}

static bool has_byte_in(PitchedRange rows, Range range) {
  if (!ranges_overlap(pitched_span(rows), range)) return false;
  size_t row = range.start > rows.start && rows.count > 1 ? (range.start - rows.start) / rows.pitch : 0;
  return ranges_overlap(pitched_row(rows, row), range) ||
         (row + 1 < rows.count && ranges_overlap(pitched_row(rows, row + 1), range));
}

// ---- Marks ----

static void change_marks(const Pending *pending, void (*change)(Range, unsigned)) {
  PitchedRange rows = pending->operand.rows;
  for (size_t row = 0; pending->marks && row < rows.count; row++) change(pitched_row(rows, row), pending->marks);
}

// A variable's marks also tell MPI's checks that its frame lives, so those that a send may share are left to them.
static unsigned marks_for(const CopyOperand *operand) {
  if (!operand->on_host) return 0;
  return operand->writes ? MARK_RECEIVING : range_holds(this_thread.stack, operand->rows.start) ? 0 : MARK_SENDING;
}

static bool mark_again(Interval *node, void *cleared) {
  if (((Pending *)node)->marks & *(unsigned *)cleared) change_marks((Pending *)node, rs_mark);
  return false;
}

static void take_out(Pending *pending) {
  list_remove(&pending->queue->copies, &pending->in_queue);
  intervals_remove(&all_pending, &pending->in_memory);
  change_marks(pending, rs_unmark);
}

static void release(Pending *pending) {
  if (pending->marks) intervals_find(&all_pending, pitched_span(pending->operand.rows), mark_again, &pending->marks);
  rs_private_free(pending);
}

// ---- Accesses ----

typedef struct {
  Range range;
  bool writes;
} Access;

static bool forbids(Interval *node, void *context) {
  const CopyOperand *operand = &((Pending *)node)->operand;
  const Access *access = context;
  return (access->writes || operand->writes) && has_byte_in(operand->rows, access->range);
}

static bool take_one(Access access, PendingCopy *copy) {
  lock_acquire(&pending_lock);
  Pending *pending = (Pending *)intervals_find(&all_pending, access.range, forbids, &access);
  if (pending) {
    const CopyOperand *operand = &pending->operand;
    *copy = (PendingCopy){operand->function, operand->started, operand->rows.start, operand->writes};
    take_out(pending);
    release(pending);
  }
  lock_release(&pending_lock);
  return pending;
}

bool rs_copies_are_pending(void) { return intervals_exist(&all_pending) && !in_stream_order; }

bool rs_take_pending_copy(Range range, bool for_writing, PendingCopy *copy) {
  if (!rs_copies_are_pending() || !take_one((Access){range, for_writing}, copy)) return false;
  for (PendingCopy other; take_one((Access){range, for_writing}, &other);) continue;
  return true;
}

void pending_forget(Range freed) {
  for (PendingCopy copy; take_one((Access){freed, true}, &copy);) continue;
}

static void on_touch(Range range, Touch touch, unsigned marks, const Site *site) {
  static const Fault faults[] = {[TOUCH_LOAD] = FAULT_PENDING_COPY_READ,
                                 [TOUCH_STORE] = FAULT_PENDING_COPY_WRITTEN,
                                 [TOUCH_FREE] = FAULT_PENDING_COPY_FREED};
  PendingCopy copy;
  (void)marks;
  if (!rs_take_pending_copy(range, touch != TOUCH_LOAD, &copy)) return;
  Finding finding = {.fault = faults[touch],
                     .stack = rs_stack_at(site),
                     .numbers = {(int64_t)range.size, larger(0, (int64_t)(range.start - copy.start))},
                     .texts = {copy.function, copy.writes ? "write to" : "read from"}};
  rs_relate(&finding, (Related){.label = LABEL_COPY_STARTED, .stack = copy.started, .text = copy.function});
  rs_locate(&finding, range.start, site);
  rs_raise(&finding);
}

// ---- Queues ----

static bool is_repeated_by(Interval *node, void *later) {
  const Pending *a = (Pending *)node, *b = later;
  return a->queue == b->queue && a->operand.writes == b->operand.writes &&
         !memcmp(&a->operand.rows, &b->operand.rows, sizeof(PitchedRange));
}

// A copy that repeats an earlier one takes its place, so a loop that never waits needs no more memory.
uint64_t pending_add(CopyQueue *queue, const CopyOperand *operand) {
  if (!last_ticket) rs_on_touch(MARK_SENDING | MARK_RECEIVING, on_touch);
  Range span = pitched_span(operand->rows);
  Pending added = {.in_memory = {.start = span.start, .end = range_end(span)},
                   .queue = queue,
                   .operand = *operand,
                   .marks = marks_for(operand)};
  Pending *pending = (Pending *)intervals_find(&all_pending, (Range){span.start, 1}, is_repeated_by, &added);
  if (pending) {
    list_remove(&queue->copies, &pending->in_queue);
    pending->operand = *operand;
  } else {
    pending = NEW(Pending, 1);
    *pending = added;
    intervals_add(&all_pending, &pending->in_memory);
    change_marks(pending, rs_mark);
  }
  list_append(&queue->copies, &pending->in_queue);
  return pending->ticket = ++last_ticket;
}

bool pending_any(const CopyQueue *queue, uint64_t up_to_ticket) {
  return first_in(queue) && first_in(queue)->ticket <= up_to_ticket;
}

// All go before any marks are set again, so that copies which overlap do not mark each other in turn.
void pending_complete(CopyQueue *queue, uint64_t up_to_ticket) {
  CopyQueue complete = {0};
  while (pending_any(queue, up_to_ticket)) {
    Pending *pending = first_in(queue);
    take_out(pending);
    list_append(&complete.copies, &pending->in_queue);
  }
  for (Pending *pending; (pending = first_in(&complete));) {
    list_remove(&complete.copies, &pending->in_queue);
    release(pending);
  }
}
