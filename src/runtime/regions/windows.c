// A program has few windows, so they are searched in turn.
#include "runtime/regions/windows.h"

enum { MAX_WINDOWS = 1 << 20 };

// Readers take no lock: a slot is in use while its size is not zero, and the size is written last.
static Lock lock;
static Window *slots;
size_t window_slots_used;

void windows_start(void) {
  lock_enrol(&lock, ORDER_WINDOWS);
  slots = pages_map(MAX_WINDOWS * sizeof *slots);
}

void rs_window_made(Range range, StackId made, const char *call) {
  rs_mark_defined(range);
  lock_acquire(&lock);
  size_t at = 0;
  while (at < window_slots_used && slots[at].range.size) at++;
  if (at < MAX_WINDOWS) {
    slots[at] = (Window){{range.start, 0}, made, call};
    __atomic_store_n(&slots[at].range.size, range.size, __ATOMIC_RELEASE);
    __atomic_store_n(&window_slots_used, max_size(window_slots_used, at + 1), __ATOMIC_RELEASE);
  }
  lock_release(&lock);
}

void rs_window_gone(Range range) {
  lock_acquire(&lock);
  size_t at = window_slots_used;
  while (at && (slots[at - 1].range.start != range.start || slots[at - 1].range.size != range.size)) at--;
  if (at) __atomic_store_n(&slots[at - 1].range.size, 0, __ATOMIC_RELEASE);
  while (window_slots_used && !slots[window_slots_used - 1].range.size)
    __atomic_store_n(&window_slots_used, window_slots_used - 1, __ATOMIC_RELEASE);
  lock_release(&lock);
}

// A rank's own segment lies within the whole of a shared window, and says more.
bool window_at(uintptr_t address, Window *window) {
  bool found = false;
  for (size_t at = __atomic_load_n(&window_slots_used, __ATOMIC_ACQUIRE); at--;) {
    if (!range_holds(slots[at].range, address) || (found && window->range.size <= slots[at].range.size)) continue;
    *window = slots[at];
    found = true;
  }
  return found;
}
