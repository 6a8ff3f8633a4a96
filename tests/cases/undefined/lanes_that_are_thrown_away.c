// check: ranks=0 flags=-O2,-lm,-lmvec needs=sse4_1 expect=uninit-use,invalid-read
// Unset lanes, and bytes past the end, pass through products, vector functions and saved registers. Only a use counts.
#include <immintrin.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noipa, target("sse4.1"))) static
#define USE(value) \
  if ((value) == 77) abort()

__m128d vector_cosine(__m128d angles) __asm__("_ZGVbN2v_cos");

OPAQUE float dot(__m128 a, int all) { return all ? _mm_dp_ps(a, a, 0xf1)[0] : _mm_dp_ps(a, a, 0x71)[0]; }
OPAQUE int low_product(__m128i a) { return _mm_cvtsi128_si32(_mm_mullo_epi16(a, a)); }
OPAQUE int pair_sum(__m128i a, int factors) { return _mm_cvtsi128_si32(_mm_madd_epi16(a, _mm_set1_epi32(factors))); }
OPAQUE __m128i load(const void *from) { return _mm_loadu_si128(from); }
OPAQUE long load_word(const long *from) { return *from; }
OPAQUE long load_to_use(const long *from) { return *from; } // <- here: invalid-read

OPAQUE long first_of(int count, ...) {
  va_list words;
  va_start(words, count);
  long first = va_arg(words, long);
  va_end(words);
  return first;
}

// Sets the first bytes; the upper half is a number that a vector function hands to libm.
OPAQUE __m128i partly_set(size_t bytes) {
  unsigned char *block = malloc(16);
  __asm__ volatile("" : : "r"(block) : "memory");
  memset(block, 0x40, bytes);
  __m128i lanes = _mm_or_si128(load(block), _mm_set_epi64x(0x7000000000000000, 0));
  free(block);
  return lanes;
}

int main(void) {
  USE(dot((__m128)partly_set(12), 0));
  USE(dot((__m128)partly_set(12), 1)); // <- here: uninit-use
  USE(low_product(partly_set(1)) & 0x7f);
  USE(low_product(partly_set(0)) & 0x7f); // <- here: uninit-use
  USE(pair_sum(partly_set(2), 1));
  USE(pair_sum(partly_set(2), 0x10001)); // <- here: uninit-use
  USE(vector_cosine((__m128d)partly_set(8))[0]);
  USE(vector_cosine((__m128d)partly_set(8))[1]); // <- here: uninit-use

  long *short_block = calloc(1, 3);
  USE(first_of(1, load_word(short_block)) & 0xff);
  USE(first_of(1, load_to_use(short_block)) >> 32);
  free(short_block);
}
