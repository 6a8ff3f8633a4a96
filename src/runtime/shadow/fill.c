// Gives a whole range one value, by whichever way is cheaper: writing it, or mapping pages that already hold it.
#include "runtime/shadow/frames.h"
#include "runtime/shadow/plain_ranges.h"
#include "runtime/shadow/reclaim.h"
#include "runtime/shadow/states.h"
#include "runtime/shadow/templates.h"
#include <sys/mman.h>

enum { ALWAYS_WRITTEN = 128 << 10, NEVER_WRITTEN = 32 << 20 };

// Counts them, and forbids them if asked to. If the kernel cannot tell, there are none.
static size_t resident_pages(Range pages, bool forbid) {
  uint8_t resident[512] = {0};
  size_t count = 0;
  for (size_t at = 0, size; at < pages.size; at += size) {
    size = min_size(pages.size - at, sizeof resident * SMALLEST_PAGE);
    if (RAW_SYSCALL(SYS_mincore, pages.start + at, size, resident)) return 0;
    for (size_t page = 0; page < size / PAGE_BYTES; page++) {
      count += resident[page] & 1;
      if (forbid && resident[page] & 1)
        memset(shadow_of(pages.start + at + page * PAGE_BYTES), BYTE_FORBIDDEN, PAGE_BYTES);
    }
  }
  return count;
}

// Memory that is in use has shadow that is, and writing that is far cheaper than faulting it in again.
static bool mostly_resident(Range pages) { return resident_pages(pages, false) * PAGE_BYTES >= pages.size / 2; }

static void write_value(uintptr_t start, uintptr_t end, uint8_t value) {
  // Zero pages that were never written must stay that way.
  for (uintptr_t piece_end; !value && end - start > SMALLEST_PAGE / 8; start = piece_end) {
    start += shadow_plain_prefix((Range){start, end - start});
    piece_end = min_size(end, round_up(start + 1, PAGE_BYTES));
    memset(shadow_of(start), 0, piece_end - start);
  }
  memset(shadow_of(start), value, end - start);
}

static bool replace_pages(Range pages, uint8_t value) {
  if (pages.size < NEVER_WRITTEN && mostly_resident(pages)) return false;
  Range shadow = {(uintptr_t)shadow_of(pages.start), pages.size};
  if (value) return template_cover(shadow, value);
  pages_reset(shadow);
  return true;
}

void shadow_fill(Range range, uint8_t value) {
  range = covered_part(range);
  if (range.size >= PAGE_BYTES) frames_unprotect(range);
  if (value) plain_ranges_forget(range);
  Range pages = whole_pages_in(range);
  if (UNLIKELY(range.size >= ALWAYS_WRITTEN) && replace_pages(pages, value)) {
    write_value(range.start, pages.start, value);
    write_value(range_end(pages), range_end(range), value);
  } else {
    write_value(range.start, range_end(range), value);
  }
}

bool shadow_forbid_touched(Range range) {
  Range pages = whole_pages_in(range);
  if (mostly_resident(pages)) return false;
  write_value(range.start, pages.start, BYTE_FORBIDDEN);
  resident_pages(pages, true);
  write_value(range_end(pages), range_end(range), BYTE_FORBIDDEN);
  return true;
}

void shadow_drop(Range pages) { RAW_SYSCALL(SYS_madvise, shadow_of(pages.start), pages.size, MADV_DONTNEED); }

void origins_drop(Range pages) {
  RAW_SYSCALL(SYS_madvise, origin_slot_of(pages.start), pages.size, MADV_DONTNEED);
  RAW_SYSCALL(SYS_madvise, undefined_bits_of(pages.start), pages.size, MADV_DONTNEED);
}

bool shadow_forbid_by_mapping(Range pages) {
  return template_cover((Range){(uintptr_t)shadow_of(pages.start), pages.size}, BYTE_FORBIDDEN);
}

void shadow_set_defined(Range range) { shadow_fill(range, BYTE_DEFINED); }
void shadow_set_forbidden(Range range) { shadow_fill(range, BYTE_FORBIDDEN); }

void shadow_set_fresh(Range range) {
  bool tracks = rs_settings()->level == LEVEL_FULL;
  shadow_fill(range, tracks ? SHADOW_FRESH : BYTE_DEFINED);
  if (UNLIKELY(range.size >= ALWAYS_WRITTEN) && tracks && range_holds(HEAP_SPACE, range.start))
    reclaim_watch(whole_pages_in(range));
}
