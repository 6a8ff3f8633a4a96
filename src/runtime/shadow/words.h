// words.h: arithmetic on eight shadow bytes at once, for the paths where a call would cost too much.
#pragma once
#include "runtime/shadow/plain_ranges.h"
#include "runtime/shadow/states.h"

#define INLINE static inline __attribute__((always_inline))

INLINE uint64_t low_bytes(size_t count) { return count >= 8 ? ~0ULL : (1ULL << 8 * count) - 1; }
// 1 in each byte that is not zero.
INLINE uint64_t nonzero(uint64_t word) {
  return (((word & repeated(0x7f)) + repeated(0x7f)) | word) >> 7 & repeated(1);
}
INLINE uint8_t any_byte(uint64_t word) { // all eight, ORed
  word |= word >> 32;
  word |= word >> 16;
  return (uint8_t)(word | word >> 8);
}
INLINE uint64_t folded(uint64_t word) { return word | ~widened(nonzero(word ^ repeated(BYTE_FRESH))); }
INLINE uint64_t forbidden_bytes(uint64_t states) { return widened(states / BYTE_FORBIDDEN & repeated(1)); }

// Whether each byte is just defined, wholly undefined or fresh, as nearly all are. Its lowest bit then says which.
INLINE bool is_simple(uint64_t word) { return !(word & ~widened(word >> 7 & repeated(1)) & ~repeated(1)); }

// Touches no byte past `count`, which another thread may be changing.
INLINE void store_bytes(uint8_t *to, uint64_t word, size_t count) {
  if (count >= 8) {
    store_word(to, word);
    return;
  }
  if (count & 4) *(UnalignedHalfWord *)to = (uint32_t)word, to += 4, word >>= 32;
  if (count & 2) to[0] = (uint8_t)word, to[1] = (uint8_t)(word >> 8), to += 2, word >>= 16;
  if (count & 1) *to = (uint8_t)word;
}

INLINE uint64_t load_bytes(const uint8_t *from, size_t count) {
  if (count >= 8) return load_word(from);
  if (count == 4) return *(const UnalignedHalfWord *)from;
  uint64_t word = 0;
  while (count--) word = word << 8 | from[count];
  return word;
}

// Forbidden bytes stay as they are.
INLINE uint64_t changed(uint64_t word, uint64_t cleared, uint64_t set) {
  uint64_t states = unfolded(word), kept = forbidden_bytes(states);
  return folded((states & (kept | ~cleared)) | (set & ~kept));
}

INLINE void shadow_note_marked(Range range) {
  plain_ranges_forget(range);
  for (uintptr_t region = range.start >> MARKED_REGION_BITS; region <= range_end(range) >> MARKED_REGION_BITS; region++)
    if (!marked_regions[region % MARKED_REGIONS]) marked_regions[region % MARKED_REGIONS] = true;
}
