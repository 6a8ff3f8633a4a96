// arch_strings.h: the quickest way to copy and fill long runs with the general registers alone.
#pragma once
#include "base/base.h"

enum { BULK_BYTES = 64, BULK_WORDS_BYTES = 64 };

// In assembly, since the compiler would turn such loops into calls of the routines that they are part of.
static inline void bulk_copy(void *to, const void *from, size_t size) { // upwards
  for (uint64_t a, b; size >= 16; size -= 16)
    __asm__ volatile("ldp %0, %1, [%3], #16; stp %0, %1, [%2], #16"
                     : "=&r"(a), "=&r"(b), "+r"(to), "+r"(from)
                     :
                     : "memory");
  for (size_t at = 0; at < size; at++) ((volatile uint8_t *)to)[at] = ((const uint8_t *)from)[at];
}
static inline void bulk_fill_words(void *to, uint64_t word, size_t count) {
  for (; count >= 2; count -= 2) __asm__ volatile("stp %1, %1, [%0], #16" : "+&r"(to) : "r"(word) : "memory");
  if (count) __asm__ volatile("str %1, [%0]" : : "r"(to), "r"(word) : "memory");
}
static inline void bulk_fill(void *to, int value, size_t size) {
  bulk_fill_words(to, (uint8_t)value * 0x0101010101010101ULL, size / 8);
  for (size_t at = round_down(size, 8); at < size; at++) ((volatile uint8_t *)to)[at] = (uint8_t)value;
}
