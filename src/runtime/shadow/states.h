// states.h: reads and changes shadow bytes, eight at a time. Every range here must have shadow.
#pragma once
#include "runtime/shadow/shadow.h"

// Masks for a byte that has been through `unfolded`.
enum {
  UNDEFINED_STATES = BYTE_UNDEFINED | BYTE_PARTIAL | BYTE_FRESH,
  OWNED_MARKS = MARK_SENDING | MARK_RECEIVING,
  ALL_MARKS = OWNED_MARKS | MARK_WATCH_LOADS | MARK_WATCH_STORES,
};

// 0xff in each byte whose lowest bit is set in `flags`, which has no other bits.
static inline uint64_t widened(uint64_t flags) { return flags * 0xff; }

// Turns each SHADOW_FRESH into BYTE_FRESH, so that every byte is a state with marks. No other value has the top bit.
static inline uint64_t unfolded(uint64_t word) {
  return word & ~((word >> 7 & repeated(1)) * (SHADOW_FRESH ^ BYTE_FRESH));
}
static inline ByteState state_at(uintptr_t address) { return unfolded(*shadow_of(address)) & BYTE_STATE_BITS; }
// Such a byte is defined. floats/memory.c says what it means.
static inline bool holds_nan_tag(uintptr_t address) {
  return state_at(address) == BYTE_PARTIAL && !*undefined_bits_of(address);
}

// A byte for each megabyte, folded, that is set for ever once a mark was put there. It spares free() a look at the
// shadow.
enum { MARKED_REGION_BITS = 20, MARKED_REGIONS = 4096 };
extern bool marked_regions[MARKED_REGIONS] __attribute__((visibility("hidden")));
static inline bool shadow_may_be_marked(Range range) {
  uintptr_t region = range.start >> MARKED_REGION_BITS;
  return marked_regions[region % MARKED_REGIONS] || region != range_end(range) >> MARKED_REGION_BITS;
}

size_t shadow_plain_prefix(Range range);
size_t shadow_fresh_prefix(Range pages);                  // in whole lines of 64 bytes, with no mark
size_t shadow_prefix_without(Range range, unsigned mask); // of states and marks
size_t shadow_prefix_of(Range range, ByteState state);
unsigned shadow_summary(Range range); // all states and marks, ORed

// These leave forbidden bytes and marks as they are.
void shadow_undefine(Range range, OriginId origin);
void shadow_write_bits(Range range, const uint8_t *bits, OriginId origin);
// Forbidden bytes count as defined. Returns the offset of the first byte with an undefined bit, or the size.
size_t shadow_read_bits(Range range, uint8_t *bits);

// Copies definedness and origins as memmove does the bytes. `origin_of_fresh` is asked once, for one fresh byte.
typedef OriginId OriginOf(uintptr_t address, const Site *site);
// Returns whether a long run of fresh bytes has stayed fresh at its destination.
bool shadow_copy(uintptr_t to, Range from, OriginOf *origin_of_fresh, const Site *site);
