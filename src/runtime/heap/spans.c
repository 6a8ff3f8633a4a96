#include "runtime/heap/spans.h"
#include <sys/mman.h>

enum {
  RECORD_STRIDE = SPAN_BYTES / 2,
  GROUP_SPANS = 16,
  SPARSE_SLOT = 16 * KIB, // a program may leave most of a block of this size untouched
  GUARD_AHEAD = 32 * KIB, // forbidden beyond the last slot in use, so that a long overrun is seen too
};
_Static_assert(SPAN_BYTES / 32 * (sizeof(Record) + 1) <= RECORD_STRIDE, "the records of the smallest slots must fit");

Spans spans;
static Lock lock;
static Span *with_vacancy[POOL_COUNT];
static bool has_filled_a_span[POOL_COUNT];
static Span *empty[2];         // the program's, and the MPI library's
static Span *without_pages[2]; // by whether they get huge pages

static uintptr_t span_start(const Span *span) { return spans.used.start + (size_t)(span - spans.table) * SPAN_BYTES; }
static uintptr_t slot_start(const Span *span, size_t index) {
  return span_start(span) + SPAN_LEAD + index * span->slot_bytes;
}
static Range record_pages(const Span *span) {
  return (Range){record_space() + (size_t)(span - spans.table) * RECORD_STRIDE, RECORD_STRIDE};
}
static size_t capacity(const Span *span) { return (SPAN_BYTES - SPAN_LEAD) / span->slot_bytes; }

static void enlist(Span **list, Span *span) {
  span->next = *list;
  span->link = list;
  if (*list) (*list)->link = &span->next;
  *list = span;
}

static Span *delist(Span *span) {
  *span->link = span->next;
  if (span->next) span->next->link = span->link;
  span->link = NULL;
  return span;
}

void spans_start(void) {
  spans.used.start = small_space().start + space_left_out();
  spans.table = pages_map(small_space().size / SPAN_BYTES * sizeof(Span));
  RAW_SYSCALL(SYS_madvise, record_space(), range_end(HEAP_SPACE) - record_space(), MADV_NOHUGEPAGE);
  lock_enrol(&lock, HEAP_LOCK_ORDER);
}

static void open_group(bool huge) {
  Range pages = {range_end(spans.used), (size_t)GROUP_SPANS * SPAN_BYTES};
  Span *first = span_of(pages.start);
  if (range_end(spans.used) == range_end(small_space()) || !space_open(pages) ||
      !space_open((Range){record_pages(first).start, (size_t)GROUP_SPANS * RECORD_STRIDE}))
    return;
  RAW_SYSCALL(SYS_madvise, pages.start, pages.size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  RAW_SYSCALL(SYS_madvise, shadow_of(pages.start), pages.size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  for (size_t i = GROUP_SPANS; i--;) {
    first[i].huge = huge;
    enlist(&without_pages[huge], &first[i]);
  }
  spans.used.size += pages.size;
}

// Huge pages speed up the classes that are much used, and would cost hundreds of megabytes if all had them.
static Span *unused_span(unsigned pool) {
  if (empty[pool / CLASS_COUNT]) return delist(empty[pool / CLASS_COUNT]);
  bool huge = class_of_pool(pool) <= LINEAR_CLASSES && has_filled_a_span[pool];
  if (!without_pages[huge]) open_group(huge);
  return without_pages[huge] ? delist(without_pages[huge]) : NULL;
}

static void retire_slots(Span *span) {
  spans.carved_bytes -= (size_t)span->carved * span->slot_bytes;
  span->carved = span->vacant = span->cursor = 0;
  if (span->sparse) span->guarded = span->sparse = 0;
}

static Span *new_span(unsigned pool) {
  Span *span = unused_span(pool);
  if (!span) return NULL;
  span->recycled = span->carved;
  retire_slots(span);
  span->pool = pool;
  span->slot_bytes = bytes_of_class(class_of_pool(pool));
  span->reciprocal = (1ULL << RECIPROCAL_BITS) / span->slot_bytes + 1;
  size_t words = (capacity(span) + 63) / 64;
  span->vacancies = memset((void *)record_pages(span).start, 0, words * 8);
  span->records = (Record *)(span->vacancies + words);
  if (span->slot_bytes >= SPARSE_SLOT && has_filled_a_span[pool] && !span->guarded) {
    shadow_set_fresh((Range){span_start(span), SPAN_BYTES});
    span->sparse = true;
    span->guarded = SPAN_BYTES;
  }
  enlist(&with_vacancy[pool], span);
  return span;
}

static size_t take_vacant(Span *span, uintptr_t *slots, size_t wanted) {
  size_t count = min_size(wanted, span->vacant);
  for (size_t left = count; left; left--) {
    while (!span->vacancies[span->cursor]) span->cursor++;
    uint64_t *word = &span->vacancies[span->cursor];
    slots[left - 1] = slot_start(span, span->cursor * 64UL + __builtin_ctzl(*word));
    *word &= *word - 1;
  }
  span->vacant -= count;
  return count;
}

static size_t carve(Span *span, uintptr_t *slots, size_t wanted) {
  size_t count = min_size(wanted, capacity(span) - span->carved);
  memset(&span->records[span->carved], 0, count * sizeof(Record));
  for (size_t left = count; left; left--) slots[left - 1] = slot_start(span, span->carved++);
  spans.carved_bytes += count * span->slot_bytes;

  size_t end = slot_start(span, span->carved) - span_start(span);
  size_t guarded = min_size(round_up(end + GUARD_AHEAD, PAGE_BYTES), SPAN_BYTES);
  if (guarded > span->guarded) {
    fill_words(shadow_of(span_start(span) + span->guarded), BYTE_FORBIDDEN, guarded - span->guarded);
    span->guarded = guarded;
  }
  return count;
}

size_t spans_take(unsigned pool, uintptr_t *slots, size_t wanted) {
  lock_acquire(&lock);
  Span *span = with_vacancy[pool] ? with_vacancy[pool] : new_span(pool);
  size_t count = 0;
  if (span) {
    count = span->vacant ? take_vacant(span, slots, wanted) : carve(span, slots, wanted);
    if (!span->vacant && span->carved == capacity(span)) {
      delist(span);
      has_filled_a_span[pool] = true;
    }
  }
  lock_release(&lock);
  return count;
}

static void vacate(uintptr_t slot) {
  Span *span = span_of(slot);
  size_t index = slot_index(span, slot);
  uint64_t bit = 1ULL << index % 64;
  if (span->vacancies[index / 64] & bit) return; // two of the MPI library's threads freed it at once
  span->vacancies[index / 64] |= bit;
  span->cursor = min_size(span->cursor, index / 64);
  if (!span->link) enlist(&with_vacancy[span->pool], span);
  if (++span->vacant == span->carved) enlist(&empty[span->pool / CLASS_COUNT], delist(span));
}

void spans_give(const uintptr_t *slots, size_t count) {
  lock_acquire(&lock);
  for (size_t i = 0; i < count; i++) vacate(slots[i]);
  lock_release(&lock);
}

void spans_trim(size_t bytes) {
  for (size_t trimmed = 0; trimmed + SPAN_BYTES <= bytes && empty[0] && !heap_keeps_pages; trimmed += SPAN_BYTES) {
    lock_acquire(&lock);
    Span *span = empty[0] ? delist(empty[0]) : NULL;
    if (span) retire_slots(span);
    lock_release(&lock);
    if (!span) return;

    Range pages = {span_start(span), SPAN_BYTES};
    space_discard(pages);
    space_discard(record_pages(span));
    shadow_set_defined(pages);
    span->guarded = 0;
    lock_acquire(&lock);
    enlist(&without_pages[span->huge], span);
    lock_release(&lock);
  }
}

void spans_visit_live(BlockVisitor *visit, void *argument) {
  for (Span *span = spans.table; span < span_of(range_end(spans.used)); span++)
    for (size_t index = 0; index < span->carved; index++) {
      Record *record = &span->records[index];
      if (record->live) visit((Block){{slot_start(span, index), span->slot_bytes - record->slack}, record}, argument);
    }
}
