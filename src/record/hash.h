// hash.h: the hashes of the checked process and of its supervisor. None is kept from one run to the next.
#pragma once
#include <stdint.h>

// The high bits of the result depend on all bits of both arguments.
static inline uint64_t hash_step(uint64_t hash, uint64_t word) {
  return ((hash << 29 | hash >> 35) ^ word) * 0x9e3779b97f4a7c15ULL;
}
static inline uint64_t hash_text(uint64_t hash, const char *text) {
  for (; text && *text; text++) hash = hash_step(hash, (uint8_t)*text);
  return hash_step(hash, 0);
}
// All bits of the result depend on all bits of both arguments.
static inline uint64_t hash_words(uint64_t a, uint64_t b) {
  uint64_t mixed = (hash_step(0, a) + b) * 0xd6e8feb86659fd93ULL;
  return mixed ^ mixed >> 32;
}
// Each bit of the result changes with even odds for any change of `x`, so results may be summed.
static inline uint64_t hash_mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}
