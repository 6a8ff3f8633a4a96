#include "runtime/regions/shared.h"
#include "arch_layout.h"

SharedBounds shared_bounds = {UINTPTR_MAX, 0};
static uint64_t *bits; // one for each page of the address space; only those near a shared page take memory
static Lock lock;

static void widen_bounds(Range pages) {
  lock_acquire(&lock);
  if (!bits) bits = pages_map((1ULL << ADDRESS_BITS) / PAGE_BYTES / 8);
  __atomic_store_n(&shared_bounds.low, min_size(shared_bounds.low, pages.start), __ATOMIC_RELEASE);
  __atomic_store_n(&shared_bounds.high, max_size(shared_bounds.high, range_end(pages)), __ATOMIC_RELEASE);
  lock_release(&lock);
}

void shared_note_mapping(Range pages, bool shared) {
  if (shared) widen_bounds(pages);
  size_t end = min_size(range_end(pages), shared_bounds.high) / PAGE_BYTES;
  for (size_t page = max_size(pages.start, shared_bounds.low) / PAGE_BYTES; page < end; page = round_up(page + 1, 64)) {
    uint64_t *word = &bits[page / 64], mask = (end - page >= 64 ? ~0ULL : (1ULL << (end - page)) - 1) << page % 64;
    if (shared) __atomic_fetch_or(word, mask, __ATOMIC_RELAXED);
    else if (*word & mask) __atomic_fetch_and(word, ~mask, __ATOMIC_RELAXED);
  }
}

bool shared_page_at(uintptr_t address) { return bits[address / PAGE_BYTES / 64] >> address / PAGE_BYTES % 64 & 1; }

void shared_start(void) { lock_enrol(&lock, ORDER_WINDOWS); }
