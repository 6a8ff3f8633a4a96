#include "runtime/shadow/frames.h"
#include "runtime/shadow/states.h"
#include <signal.h>
#include <sys/mman.h>

enum {
  SMALL_FRAME = 4 * SMALLEST_PAGE,
  HUGE_RUN = 16 << 20,      // its shadow is mapped anew, which costs no memory
  SEARCH_EVERY = 16 << 20,  // a thread that has filled this much shadow looks for idle pages
  COST_OF_CHANGE = 2 << 20, // what it must fill besides for each fault or mprotect, so that those stay a small part
};

static uint8_t *is_protected;                   // by page number
static size_t lowest_page = SIZE_MAX, end_page; // of all that were ever protected
static uint64_t faults;
static THREAD_LOCAL uint64_t faults_paid_for;
static THREAD_LOCAL int64_t credit; // bytes filled, less what the searches and faults have cost

void frames_start(void) {
  is_protected = pages_map((1ULL << ADDRESS_BITS) / PAGE_BYTES);
  store_word(shadow_of(FRAME_FLAGS_AT), (uintptr_t)is_protected);
}

// The first page from `page` on whose flag is not `flag`, or `end`.
static size_t run_end(size_t page, size_t end, bool flag) {
  for (; page < end; page += 8) {
    uint64_t unlike = load_word(is_protected + page) ^ repeated(flag);
    if (unlike) return min_size(end, page + __builtin_ctzll(unlike) / 8);
  }
  return end;
}

// ---- Protection ----
// A flag is set before the change and cleared after it, so that no writable page keeps one, whatever other threads do.

static bool set_protection(size_t first, size_t end, int protection) {
  return !RAW_SYSCALL(SYS_mprotect, shadow_of(first * PAGE_BYTES), (end - first) * PAGE_BYTES, protection);
}

static void protect(size_t first, size_t end) {
  for (size_t old; first < (old = lowest_page);) __sync_bool_compare_and_swap(&lowest_page, old, first);
  for (size_t old; end > (old = end_page);) __sync_bool_compare_and_swap(&end_page, old, end);
  credit -= COST_OF_CHANGE;
  memset(is_protected + first, true, end - first);
  if (!set_protection(first, end, PROT_READ)) memset(is_protected + first, false, end - first);
}

static bool unprotect(size_t first, size_t end) {
  if (!set_protection(first, end, PROT_READ | PROT_WRITE)) { // too many mappings, but a whole run splits none
    while (is_protected[first - 1]) first--;
    end = run_end(end, end_page, true);
    if (!set_protection(first, end, PROT_READ | PROT_WRITE)) return false;
  }
  memset(is_protected + first, false, end - first);
  return true;
}

void frames_unprotect(Range range) {
  size_t page = max_size(range.start / PAGE_BYTES, lowest_page);
  size_t end = min_size(round_up(range_end(range), PAGE_BYTES) / PAGE_BYTES, end_page);
  for (size_t next; (page = run_end(page, end, false)) < end; page = next)
    unprotect(page, next = run_end(page, end, true));
}

bool frames_take_fault(uintptr_t shadow) {
  uintptr_t address = (shadow - SHADOW_SKEW) ^ (1ULL << SHADOW_BIT);
  size_t page = address / PAGE_BYTES;
  if (page < lowest_page || page >= end_page || !shadow_covers((Range){address, 1})) return false;
  faults++;
  return unprotect(page, page + 1);
}

// ---- Dead frames ----

// The shadow of the heap is mapped anew in more ways, and a library's thread may have blocked the signal.
static bool may_search(Range frame) {
  credit -= (int64_t)(faults - faults_paid_for) * COST_OF_CHANGE;
  faults_paid_for = faults;
  if (credit < SEARCH_EVERY) return false;
  credit = 0;
  uint64_t blocked = ~0ULL;
  RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
  return !(blocked >> (SIGSEGV - 1) & 1) && !ranges_overlap(frame, HEAP_SPACE);
}

static void protect_idle_pages(size_t page, size_t end) {
  for (size_t idle; page < end; page += idle + 1) {
    Range rest = {page * PAGE_BYTES, (end - page) * PAGE_BYTES};
    idle = shadow_fresh_prefix(rest) / PAGE_BYTES;
    if (idle > 1) protect(page, page + idle);
    if (page + idle < end) memset(shadow_of(rest.start + idle * PAGE_BYTES), SHADOW_FRESH, PAGE_BYTES);
  }
}

static void refresh_pages(size_t first, size_t end, bool searches) {
  Range run = {first * PAGE_BYTES, (end - first) * PAGE_BYTES};
  if (run.size > HUGE_RUN) {
    shadow_fill(run, SHADOW_FRESH);
    credit += COST_OF_CHANGE;
    if (searches) protect(first, end);
  } else if (searches) {
    protect_idle_pages(first, end);
  } else {
    memset(shadow_of(run.start), SHADOW_FRESH, run.size);
    credit += (int64_t)run.size;
  }
}

void shadow_frame_died(Range frame) {
  if (frame.size < SMALL_FRAME) {
    memset(shadow_of(frame.start), SHADOW_FRESH, frame.size);
    return;
  }
  Range pages = whole_pages_in(frame);
  bool searches = credit >= SEARCH_EVERY && may_search(frame);
  memset(shadow_of(frame.start), SHADOW_FRESH, pages.start - frame.start);
  size_t page = pages.start / PAGE_BYTES, end = range_end(pages) / PAGE_BYTES;
  for (size_t next; (page = run_end(page, end, true)) < end; page = next)
    refresh_pages(page, next = run_end(page, end, false), searches);
  memset(shadow_of(range_end(pages)), SHADOW_FRESH, range_end(frame) - range_end(pages));
}
