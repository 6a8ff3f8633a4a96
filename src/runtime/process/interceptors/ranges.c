#include "runtime/process/interceptors/ranges.h"
#include "runtime/process/interceptors/caller.h"

// libc's own, which use the widest vectors there are.
static __typeof__(memcmp) *compare;
static __typeof__(memset) *fill;

void ranges_start(void) {
  compare = libc_function("memcmp");
  fill = libc_function("memset");
}

bool shadow_is_all(Range range, uint8_t value) {
  const uint8_t *shadow = shadow_of(range.start);
  const size_t period = 64; // bytes that repeat the line before them are all alike
  for (size_t at = 0; at < period; at += 8)
    if (load_word(shadow + at) != repeated(value)) return false;
  return !compare(shadow, shadow + period, range.size - period);
}

bool examine_slowly(Range range, const char *routine, const char *argument, Site site) {
  return check_read(range, routine, &site) && check_defined(range, routine, argument, &site);
}

static bool is_writable(uint64_t shadow) { return !(unfolded(shadow) & repeated(BYTE_FORBIDDEN | ALL_MARKS)); }

bool define_if_writable(Range range, uintptr_t sp) {
  if (!shadow_covers(range) || (range.start < sp && range_holds(this_thread.stack, range.start))) return false;
  uint8_t *shadow = shadow_of(range.start);
  if (range.size > SHORT_RANGE && shadow_is_all(range, 0)) return true;
  if (range.size > SHORT_RANGE && shadow_is_all(range, SHADOW_FRESH)) return fill(shadow, 0, range.size);
  size_t at = 0;
  for (; at + 8 <= range.size; at += 8) {
    uint64_t word = load_word(shadow + at);
    if (!word) continue;
    if (!is_writable(word)) return false;
    store_word(shadow + at, 0);
  }
  uint64_t rest = at < range.size ? load_word(shadow + at) << (64 - 8 * (range.size - at)) : 0;
  if (!is_writable(rest)) return false;
  if (rest) memset(shadow + at, 0, range.size - at);
  return true;
}
