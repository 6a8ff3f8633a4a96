#include "runtime/regions/windows.h"
#include "base/intervals.h"
#include "runtime/api/nans.h"

enum { REMEMBERED_PAGES = 16 };

typedef struct {
  Interval interval;
  Window window;
} WindowEntry;

static Lock lock;
static Intervals entries;
static uint64_t generation = 1;
size_t window_slots_used;

// Most questions are about pages that hold no window, and these are answered without the lock.
static THREAD_LOCAL struct {
  uintptr_t page;
  uint64_t generation;
} empty_pages[REMEMBERED_PAGES];

void windows_start(void) { lock_enrol(&lock, ORDER_WINDOWS); }

void rs_window_made(Range range, StackId made, const char *call) {
  CHECK(range.size);
  if (rs_nans_exist) rs_nans_lose(range);
  rs_mark_defined(range);
  WindowEntry *entry = NEW(WindowEntry, 1);
  *entry = (WindowEntry){{.start = range.start, .end = range_end(range)}, {range, made, call}};
  lock_acquire(&lock);
  intervals_add(&entries, &entry->interval);
  __atomic_store_n(&window_slots_used, entries.count, __ATOMIC_RELAXED);
  __atomic_add_fetch(&generation, 1, __ATOMIC_RELEASE);
  lock_release(&lock);
}

static bool has_range(Interval *interval, void *range) {
  return interval->start == ((Range *)range)->start && interval->end == range_end(*(Range *)range);
}

void rs_window_gone(Range range) {
  lock_acquire(&lock);
  Interval *found = intervals_find(&entries, (Range){range.start, 1}, has_range, &range);
  if (found) intervals_remove(&entries, found);
  __atomic_store_n(&window_slots_used, entries.count, __ATOMIC_RELAXED);
  lock_release(&lock);
  rs_private_free(found);
}

static bool is_any(Interval *interval, void *unused) { return (void)interval, (void)unused, true; }

// A rank's own segment lies within the whole of a shared window, and says more.
static bool keep_smallest(Interval *interval, void *smallest) {
  const Window *window = &((WindowEntry *)interval)->window;
  Window *best = smallest;
  if (!best->range.size || window->range.size < best->range.size) *best = *window;
  return false;
}

bool window_at(uintptr_t address, Window *window) {
  uintptr_t page = round_down(address, PAGE_BYTES);
  __typeof__(&empty_pages[0]) remembered = &empty_pages[page / PAGE_BYTES % REMEMBERED_PAGES];
  if (!__atomic_load_n(&window_slots_used, __ATOMIC_RELAXED) ||
      (remembered->page == page && remembered->generation == __atomic_load_n(&generation, __ATOMIC_ACQUIRE)))
    return false;
  *window = (Window){0};
  lock_acquire(&lock);
  if (intervals_find(&entries, (Range){page, PAGE_BYTES}, is_any, NULL))
    intervals_find(&entries, (Range){address, 1}, keep_smallest, window);
  else remembered->page = page, remembered->generation = generation;
  lock_release(&lock);
  return window->range.size;
}
