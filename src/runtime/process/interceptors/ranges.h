// ranges.h: checks the bytes that a string routine logically touches. When all is well, it makes no call.
#pragma once
#include "runtime/base/thread.h"
#include "runtime/bounds/bounds.h"
#include "runtime/check/check.h"
#include "runtime/races/races.h"
#include "runtime/shadow/states.h"

enum { SHORT_RANGE = 128 };

void ranges_start(void);
bool shadow_is_all(Range range, uint8_t value); // for more than SHORT_RANGE bytes

// The first and the last `half` bytes, which may overlap.
__attribute__((always_inline)) static inline uint64_t both_ends(const uint8_t *shadow, size_t size, size_t half) {
  uint64_t head = 0, tail = 0;
#pragma GCC unroll 8
  for (size_t at = 0; at < half; at += 8) {
    head |= load_word(shadow + at);
    tail |= load_word(shadow + size - half + at);
    __asm__("" : "+r"(head), "+r"(tail)); // or GCC loads all first, and saves registers to do so
  }
  return head | tail;
}

__attribute__((always_inline)) static inline bool is_short_and_plain(Range range) {
  size_t size = range.size;
  if (UNLIKELY(size > SHORT_RANGE || !shadow_covers(range))) return false;
  const uint8_t *shadow = shadow_of(range.start);
  if (size < 8) return !size || !(load_word(shadow) << (64 - 8 * size));
  if (size <= 16) return !both_ends(shadow, size, 8);
  if (size <= 32) return !both_ends(shadow, size, 16);
  return size <= 64 ? !both_ends(shadow, size, 32) : !both_ends(shadow, size, 64);
}

static inline bool is_plain(Range range) {
  return range.size > SHORT_RANGE ? shadow_covers(range) && shadow_is_all(range, 0) : is_short_and_plain(range);
}

bool examine_slowly(Range range, const char *routine, const char *argument, Site site);

// For bytes whose values decide what the routine does. Returns whether they drew no finding.
static inline bool examine(Range range, const char *routine, const char *argument, Site site) {
  if (!bounds_check_range(range, false, routine, site)) return false;
  if (thread_is_tested()) race_check_range(range, false, routine, (Site[]){site});
  return LIKELY(is_plain(range)) || examine_slowly(range, routine, argument, site);
}

// Makes the range defined and returns true, unless writing it needs a closer look.
bool define_if_writable(Range range, uintptr_t sp);
