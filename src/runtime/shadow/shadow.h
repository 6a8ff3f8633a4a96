// shadow.h: what is known about each byte of the program's memory. Any thread may call, from any instruction.
// Invariant: a shadow byte is zero exactly when its byte is addressable, defined and carries no mark.
// Code that makes a zero anything else must first tell plain_ranges.h, as the functions of this folder do.
//
// Translated code knows one more value, SHADOW_FRESH: wholly undefined, unmarked, and never written since its heap
// block or stack frame was made. Such a byte needs no recorded origin, because its address tells. Dead stack is
// fresh too: frames are marked when they die, and the stack pointer tells dead from undefined.
// Every other value is a ByteState in the low three bits, with Mark bits above them.
#pragma once
#include "arch_layout.h"
#include "runtime/base/base.h"

typedef enum {
  BYTE_DEFINED,
  BYTE_UNDEFINED, // wholly; the origin map says from where
  BYTE_PARTIAL,   // the bit map says which bits, the origin map from where; with none, it is part of a NaN
  BYTE_FRESH,     // as SHADOW_FRESH, for a byte that carries a mark
  BYTE_FORBIDDEN, // a red zone or a freed block
} ByteState;
enum { SHADOW_FRESH = 0xff, BYTE_STATE_BITS = 7 };

static inline uint8_t *shadow_of(uintptr_t address) {
  return (uint8_t *)(address ^ (1ULL << SHADOW_BIT)) + SHADOW_SKEW;
}
static inline uint8_t *undefined_bits_of(uintptr_t address) { return (uint8_t *)(address ^ (3ULL << SHADOW_BIT)); }
static inline OriginId *origin_slot_of(uintptr_t address) { // one for each aligned four bytes
  return (OriginId *)((address & ~3ULL) ^ (2ULL << SHADOW_BIT));
}

// Reserves the maps, and blocks addresses that have none. False if something already lies in the way.
bool shadow_start(void);

// For each unit of addresses, the end of the program's area that it lies in, or 0.
extern uintptr_t area_ends[UNITS] __attribute__((visibility("hidden")));

// How many leading bytes have shadow, which is where the program can have memory at all. The null page has none, nor
// has the very end of each area, so that the word at any byte's shadow can be read.
static inline size_t shadow_covered_prefix(Range range) {
  if (range.start - PAGE_BYTES >= ((uintptr_t)UNITS << UNIT_BITS) - PAGE_BYTES) return 0;
  uintptr_t end = area_ends[range.start >> UNIT_BITS];
  return range.start < end ? min_size(range.size, end - range.start) : 0;
}
static inline bool shadow_covers(Range range) { return shadow_covered_prefix(range) == range.size; }
static inline Range covered_part(Range range) { return (Range){range.start, shadow_covered_prefix(range)}; }

// These overwrite all that was known, marks too. A large range costs no memory until it is touched.
void shadow_fill(Range range, uint8_t value);
void shadow_set_defined(Range range);
void shadow_set_fresh(Range range);
void shadow_set_forbidden(Range range);
// For released memory, when writing all its shadow would cost far more than the program ever spent on it. Forbids only
// its ends and the pages that the program has touched. False, with nothing done, if those are most of it.
bool shadow_forbid_touched(Range range);
void shadow_drop(Range pages);  // frees what was written to their shadow, which reads again as it was last mapped
void origins_drop(Range pages); // once none of their bytes is undefined
bool shadow_forbid_by_mapping(Range pages); // false if the kernel cannot spare the mappings
