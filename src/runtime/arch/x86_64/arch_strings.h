// arch_strings.h: the quickest way to copy and fill long runs with the general registers alone.
#pragma once
#include "base/base.h"

// Below these sizes, a loop of words has finished before a string instruction has got going.
enum { BULK_BYTES = 256, BULK_WORDS_BYTES = 384 };

static inline void bulk_copy(void *to, const void *from, size_t size) { // upwards
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}
static inline void bulk_fill(void *to, int value, size_t size) {
  __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(value) : "memory");
}
static inline void bulk_fill_words(void *to, uint64_t word, size_t count) {
  __asm__ volatile("rep stosq" : "+D"(to), "+c"(count) : "a"(word) : "memory");
}
