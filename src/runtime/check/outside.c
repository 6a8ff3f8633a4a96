#include "runtime/check/outside.h"
#include "runtime/check/origins.h"
#include "runtime/heap/zeroing.h"
#include "runtime/shadow/words.h"
#include <fcntl.h>

enum { PAGES_PER_HUGE_PAGE = 512, REMEMBERED_LOADS = 13 };
#define HUGE_PAGE_BYTES ((size_t)PAGES_PER_HUGE_PAGE * PAGE_BYTES)
// Searching whole blocks is paid for by the questions that lead to it. These are the debts, in bytes, at which it
// stops.
static const int64_t DEBT_FOR_QUESTIONS = 16 << 20, DEBT_FOR_FINDINGS = 4LL << 30, EARNED_PER_QUESTION = 64;
// Bits of /proc/PID/pagemap. A page that was only read is the shared page of zeroes, and so is not exclusive.
static const uint64_t PAGE_IN_USE = 3ULL << 62, PAGE_EXCLUSIVE = 1ULL << 56;

static bool heap_has_protected_pages;
static THREAD_LOCAL int64_t debt;
static THREAD_LOCAL uintptr_t latest_loads[REMEMBERED_LOADS]; // by origin

void outside_note_protection(Range pages) { heap_has_protected_pages |= ranges_overlap(pages, HEAP_SPACE); }
void outside_note_load(uintptr_t address, OriginId origin) { latest_loads[origin % REMEMBERED_LOADS] = address; }

// ---- Bytes that have changed ----

static uint64_t fresh_bytes(uintptr_t address) {
  return widened(*(volatile const UnalignedWord *)shadow_of(address) >> 7 & repeated(1));
}

// A first pass with no branches, since arrays of padded structures are copied all the time.
static bool may_hold_change(Range range) {
  const uint8_t *shadow = shadow_of(range.start), *bytes = (const uint8_t *)range.start;
  uint64_t any = range.size % 8;
#pragma GCC unroll 4
  for (size_t at = 0; at + 8 <= range.size; at += 8) any |= load_word(shadow + at) & load_word(bytes + at);
  return any;
}

// Checked code changes the shadow before the memory, so a second look at the shadow rules out another thread's store.
static bool page_holds_change(Range range) {
  bool readable = !heap_has_protected_pages;
  if (readable && !may_hold_change(range)) return false;
  for (size_t at = 0; at < range.size; at += 8) {
    uint64_t fresh = fresh_bytes(range.start + at) & low_bytes(range.size - at);
    if (!fresh) continue;
    if (!readable && !(readable = page_is_readable(range.start))) return false;
    uint64_t changed = fresh & load_bytes((const uint8_t *)range.start + at, range.size - at);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (changed && changed & fresh_bytes(range.start + at)) return true;
  }
  return false;
}

static bool holds_change(Range range) {
  for (uintptr_t at = range.start, end; at < range_end(range); at = end) {
    end = min_size(round_up(at + 1, PAGE_BYTES), range_end(range));
    if (page_holds_change((Range){at, end - at})) return true;
  }
  return false;
}

// ---- Pages that were brought in ----

static bool is_wholly_fresh(Range pages) { return shadow_prefix_of(pages, BYTE_FRESH) == pages.size; }

// `entries` are those of the huge page at `start`. If that is all in memory, any store to it may have been the cause.
static bool stretch_was_written(const ZeroedBlock *block, uintptr_t start, const uint64_t *entries) {
  Range whole = {start, HUGE_PAGE_BYTES};
  bool has_gap = false;
  for (size_t i = 0; i < PAGES_PER_HUGE_PAGE; i++) has_gap |= !(entries[i] & PAGE_IN_USE);
  bool pages_tell = block->had_no_pages && (has_gap || (range_contains(block->range, whole) && is_wholly_fresh(whole)));
  for (size_t i = 0; i < PAGES_PER_HUGE_PAGE; i++) {
    Range page = {start + i * PAGE_BYTES, PAGE_BYTES};
    if (!(entries[i] & PAGE_IN_USE) || !ranges_overlap(page, block->range)) continue;
    debt += PAGE_BYTES;
    if (pages_tell && entries[i] & PAGE_EXCLUSIVE && range_contains(block->range, page) && is_wholly_fresh(page))
      return true;
    uintptr_t first = max_size(page.start, block->range.start);
    if (holds_change((Range){first, min_size(range_end(page), range_end(block->range)) - first})) return true;
  }
  return false;
}

// Pages that nobody has touched are not read.
static bool block_was_written(const ZeroedBlock *block) {
  long map = block->range.size < 2UL * PAGE_BYTES ? -1 : open_briefly("/proc/thread-self/pagemap", O_RDONLY);
  if (map < 0) return debt += (int64_t)block->range.size, holds_change(block->range);
  bool written = false;
  uint64_t entries[PAGES_PER_HUGE_PAGE] = {0};
  for (uintptr_t at = round_down(block->range.start, HUGE_PAGE_BYTES); at < range_end(block->range) && !written;
       at += HUGE_PAGE_BYTES) {
    debt += 16L * PAGE_BYTES;
    written = RAW_SYSCALL(SYS_pread64, map, entries, sizeof entries, at / PAGE_BYTES * 8) == sizeof entries &&
              stretch_was_written(block, at, entries);
  }
  RAW_SYSCALL(SYS_close, map);
  return written;
}

// ---- Blocks ----

// A block may be the stack of a thread or a coroutine, whose frames keep what they held when they become fresh again.
static bool block_at(uintptr_t address, const Site *site, ZeroedBlock *block) {
  return zeroed_block_at(address, block) && !range_holds(block->range, site->sp);
}

static bool define(const ZeroedBlock *block) {
  if (debug_switch("outside"))
    debug_print("written from outside: %lu bytes at 0x%lx\n", block->range.size, block->range.start);
  note_written_from_outside(block->allocated);
  rs_mark_defined(block->range);
  return true;
}

bool outside_wrote_bytes(Range range, const Site *site) {
  ZeroedBlock block;
  // A few bytes take less time to look at than their block takes to find.
  if (!range_holds(HEAP_SPACE, range.start) || (range.size <= 64 && !holds_change(range))) return false;
  return block_at(range.start, site, &block) &&
         holds_change((Range){range.start, min_size(range.size, range_end(block.range) - range.start)}) &&
         define(&block);
}

static bool search_block(uintptr_t address, int64_t allowed_debt, const Site *site) {
  ZeroedBlock block;
  return debt < allowed_debt && block_at(address, site, &block) && block_was_written(&block) && define(&block);
}

bool outside_wrote_near(Range range, const Site *site) {
  debt = larger(debt - EARNED_PER_QUESTION, 0);
  return outside_wrote_bytes(range, site) || search_block(range.start, DEBT_FOR_QUESTIONS, site);
}

bool outside_wrote_origin(OriginId origin, const Site *site) {
  StackId allocated = allocation_of(origin);
  if (allocated && !was_written_from_outside(allocated))
    search_block(latest_loads[origin % REMEMBERED_LOADS], DEBT_FOR_FINDINGS, site);
  return allocated && was_written_from_outside(allocated);
}

// ---- Other memory ----

void *outside_snapshot(Range range) { return memcpy(rs_private_alloc(range.size), (void *)range.start, range.size); }

// The other bytes of a changed word may have been written with what they held.
void outside_compare(Range range, void *snapshot) {
  for (size_t at = 0; at + 8 <= range.size; at += 8)
    if (load_word((uint8_t *)snapshot + at) != load_word((void *)(range.start + at)))
      rs_mark_defined((Range){range.start + at, 8});
  rs_private_free(snapshot);
}
