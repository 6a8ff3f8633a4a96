// bits.h: vectors of lanes, and arithmetic on numbers of which some bits are unknown.
#pragma once
#include "arch_cpu.h"
#include "runtime/base/base.h"

static inline uint64_t ones(unsigned bytes) { return bytes >= 8 ? ~0ULL : (1ULL << 8 * bytes) - 1; }
static inline uint64_t sign_bit(unsigned bytes) { return ones(bytes) ^ ones(bytes) >> 1; }
static inline int64_t sign_extended(uint64_t value, unsigned bytes) {
  return (int64_t)(((value & ones(bytes)) ^ sign_bit(bytes)) - sign_bit(bytes));
}
static inline uint64_t low_bits(unsigned count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

// Lanes of up to 8 bytes.
static inline uint64_t lane_of(const Bits *bits, unsigned index, unsigned lane) {
  return bits->words[index * lane / 8] >> index * lane % 8 * 8 & ones(lane);
}
static inline void lane_set(Bits *bits, unsigned index, unsigned lane, uint64_t value) {
  uint64_t *word = &bits->words[index * lane / 8];
  unsigned shift = index * lane % 8 * 8;
  *word = (*word & ~(ones(lane) << shift)) | (value & ones(lane)) << shift;
}

// Lanes of any size.
static inline bool lane_undefined(const Bits *bits, unsigned index, unsigned lane) {
  if (lane <= 8) return lane_of(bits, index, lane);
  uint64_t any = 0;
  for (unsigned word = 0; 8 * word < lane; word++) any |= bits->words[index * lane / 8 + word];
  return any;
}
static inline void lane_spoil(Bits *bits, unsigned index, unsigned lane) {
  if (lane <= 8) lane_set(bits, index, lane, ~0ULL);
  else
    for (unsigned word = 0; 8 * word < lane; word++) bits->words[index * lane / 8 + word] = ~0ULL;
}

typedef struct {
  uint64_t value, undefined;
} Partial;
static inline uint64_t least(Partial x) { return x.value & ~x.undefined; }
static inline uint64_t most(Partial x) { return x.value | x.undefined; }
// Flipping the sign bit makes unsigned order stand for signed.
static inline Partial biased(Partial x, unsigned bytes) { return (Partial){x.value ^ sign_bit(bytes), x.undefined}; }
static inline Partial inverted(Partial x, unsigned bytes) { return (Partial){~x.value & ones(bytes), x.undefined}; }
static inline bool known_to_differ(Partial a, Partial b) { return (a.value ^ b.value) & ~(a.undefined | b.undefined); }

// A bit of a sum is defined when both its inputs are, and the carry into it is the same at both extremes.
static inline uint64_t sum_undefined(Partial a, Partial b, Partial carry) {
  return a.undefined | b.undefined | ((least(a) + least(b) + least(carry)) ^ (most(a) + most(b) + most(carry)));
}

// An undefined bit reaches no lower than the other factor's lowest possible one, and no higher than the largest
// product.
static inline uint64_t product_undefined(Partial a, Partial b) {
  uint64_t from_a = (a.undefined & -a.undefined) * (most(b) & -most(b)), largest;
  uint64_t from_b = (b.undefined & -b.undefined) * (most(a) & -most(a));
  if (__builtin_mul_overflow(most(a), most(b), &largest)) return -from_a | -from_b;
  return largest ? (-from_a | -from_b) & low_bits(64 - (unsigned)__builtin_clzll(largest)) : 0;
}

// Any function of up to three bits, given as vpternlog's table, at each bit position. A result bit is defined when
// every row of the table that its inputs allow gives the same.
static inline Partial bitwise(uint8_t table, Partial a, Partial b, Partial c) {
  uint64_t can_be[2] = {0, 0};
  for (unsigned row = 0; row < 8; row++)
    can_be[table >> row & 1] |=
        (row & 4 ? most(a) : ~least(a)) & (row & 2 ? most(b) : ~least(b)) & (row & 1 ? most(c) : ~least(c));
  return (Partial){can_be[1], can_be[0] & can_be[1]};
}
