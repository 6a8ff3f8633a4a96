#include "runtime/shadow/plain_ranges.h"
#include "runtime/base/thread.h"
#include "runtime/shadow/states.h"

enum { LONGEST_SCAN = 16 << 20 }; // each way; the program may never touch the rest

PlainRanges *plain_ranges;
bool plain_ranges_ended;
static Lock lock; // the MPI library's threads may free memory
static Range only_stack;
static unsigned numbers_used = 1, last_number;

void plain_ranges_start(void) {
  plain_ranges = pages_map(sizeof *plain_ranges + (1ULL << ADDRESS_BITS) / PAGE_BYTES + sizeof(uint64_t));
  lock_enrol(&lock, ORDER_PLAIN_RANGES);
}

static Range range_numbered(unsigned number) {
  return (Range){plain_ranges->starts[number], plain_ranges->ends[number] - plain_ranges->starts[number]};
}

// Only the thread that reads the ranges enlarges one, so what it sees between the two stores is true as well.
static void set_range(unsigned number, uintptr_t start, uintptr_t end) {
  bool is_kept = end >= start + SMALLEST_PLAIN_RANGE;
  plain_ranges->ends[number] = is_kept ? end : 0;
  __atomic_store_n(&plain_ranges->starts[number], is_kept ? start : 0, __ATOMIC_RELEASE);
}

Range plain_range_at(uintptr_t address) {
  Range range = range_numbered(address >> ADDRESS_BITS ? 0 : plain_ranges->by_page[address / PAGE_BYTES]);
  return range_holds(range, address) ? range : (Range){0};
}

// ---- Forgetting ----

// A range keeps its longer side.
static void cut_out(Range hole) {
  for (unsigned number = 1; number < numbers_used; number++) {
    Range range = range_numbered(number);
    if (!ranges_overlap(range, hole)) continue;
    if ((int64_t)(hole.start - range.start) > (int64_t)(range_end(range) - range_end(hole)))
      set_range(number, range.start, hole.start);
    else set_range(number, range_end(hole), range_end(range));
  }
}

static void cut_out_locked(Range hole) {
  lock_acquire(&lock);
  cut_out(hole);
  lock_release(&lock);
}

void plain_ranges_forget_slowly(Range range) {
  if (numbers_used == 1) return;
  size_t page = range.start / PAGE_BYTES, end = round_up(range_end(range), PAGE_BYTES) / PAGE_BYTES;
  uint8_t *numbers = plain_ranges->by_page;
  if (end - page > LONGEST_SCAN / PAGE_BYTES) { // the numbers of its pages may stay
    cut_out_locked(range);
    return;
  }
  while (page + sizeof(uint64_t) <= end && !load_word(numbers + page)) page += sizeof(uint64_t);
  while (page < end && !numbers[page]) page++;
  if (page == end) return;
  lock_acquire(&lock);
  cut_out((Range){page * PAGE_BYTES, (end - page) * PAGE_BYTES + SHORT_WRITE});
  for (; page < end; page++)
    if (numbers[page]) numbers[page] = 0;
  lock_release(&lock);
}

void plain_ranges_forget_all(void) { cut_out_locked((Range){0, 1ULL << ADDRESS_BITS}); }

void plain_ranges_note_stack(uintptr_t sp) {
  if (!only_stack.size) only_stack = this_thread.stack;
  if (plain_ranges_ended || (range_holds(only_stack, sp) && !program_has_threads)) return;
  plain_ranges_ended = true;
  plain_ranges_forget_all();
}

// ---- Learning ----

// The first byte of the plain run that ends at `end`, down to `limit`.
static uintptr_t plain_run_start(uintptr_t end, uintptr_t limit) {
  for (size_t piece = PAGE_BYTES; piece; piece /= 8)
    while (end - limit >= piece && shadow_plain_prefix((Range){end - piece, piece}) == piece) end -= piece;
  return end;
}

static unsigned free_number(void) {
  for (unsigned number = 1; number < numbers_used; number++)
    if (!plain_ranges->ends[number]) return number;
  if (numbers_used < PLAIN_RANGES) return numbers_used++;
  return last_number = last_number % (PLAIN_RANGES - 1) + 1;
}

// Returns the number of a new range, which takes in those that it touches.
static unsigned scan_around(uintptr_t address, Range within) {
  uintptr_t low = address - min_size(address - within.start, LONGEST_SCAN);
  uintptr_t high = min_size(range_end(within), address + LONGEST_SCAN);
  for (unsigned number = 1; number < numbers_used; number++) {
    Range known = range_numbered(number);
    if (known.start > address) high = min_size(high, known.start);
    else low = max_size(low, range_end(known));
  }
  uintptr_t start = plain_run_start(address, low),
            end = address + shadow_plain_prefix((Range){address, high - address});
  for (unsigned number = 1; number < numbers_used; number++) {
    Range known = range_numbered(number);
    if (!range_contains(within, known) || (known.start != end && range_end(known) != start)) continue;
    start = min_size(start, known.start);
    end = max_size(end, range_end(known));
    set_range(number, 0, 0);
  }
  if (end - start < SMALLEST_PLAIN_RANGE) return 0;
  unsigned number = free_number();
  size_t first = (start - SHORT_WRITE) / PAGE_BYTES;
  memset(plain_ranges->by_page + first, (int)number, (end - 1) / PAGE_BYTES + 1 - first);
  set_range(number, start, end);
  return number;
}

void plain_range_learn(uintptr_t address, Range within) {
  if (!range_holds(within, address) || range_holds(only_stack, address) || !shadow_covers(within)) return;
  if (address < only_stack.start) within.size = min_size(within.size, only_stack.start - within.start);
  else if (within.start < range_end(only_stack))
    within = (Range){range_end(only_stack), range_end(within) - range_end(only_stack)};
  lock_acquire(&lock);
  unsigned number = numbers_used - 1;
  while (number && !range_holds(range_numbered(number), address)) number--;
  if (!number && !plain_ranges_ended) number = scan_around(address, within);
  if (number) plain_ranges->by_page[address / PAGE_BYTES] = (uint8_t)number; // a neighbour may have had the page
  lock_release(&lock);
}
