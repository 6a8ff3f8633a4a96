#include "arch_strings.h"
#include "runtime/base/base.h"

// Stands in a loop, so that the compiler does not turn it into a call of the routine that it implements.
static inline void keep_loop(void) { __asm__ volatile("" ::: "memory"); }

void *memmove(void *destination, const void *source, size_t size) {
  uint8_t *to = destination;
  const uint8_t *from = source;
  if (size < 4) {
    if (!size) return destination;
    uint8_t first = from[0], middle = from[size / 2], last = from[size - 1];
    to[0] = first, to[size / 2] = middle, to[size - 1] = last;
  } else if (size < 8) {
    uint32_t first = *(const UnalignedHalfWord *)from, last = *(const UnalignedHalfWord *)(from + size - 4);
    *(UnalignedHalfWord *)to = first, *(UnalignedHalfWord *)(to + size - 4) = last;
  } else if ((uintptr_t)to - (uintptr_t)from < size) {
    uint64_t first = load_word(from);
    for (; size > 8; size -= 8, keep_loop()) store_word(to + size - 8, load_word(from + size - 8));
    store_word(to, first);
  } else if (size < BULK_BYTES || (uintptr_t)from - (uintptr_t)to < CACHE_LINE_BYTES) {
    uint64_t last = load_word(from + size - 8);
    for (size_t at = 0; at + 8 < size; at += 8, keep_loop()) store_word(to + at, load_word(from + at));
    store_word(to + size - 8, last);
  } else {
    bulk_copy(to, from, size);
  }
  return destination;
}

void *memcpy(void *restrict to, const void *restrict from, size_t size) __attribute__((alias("own_memmove")));

void *memset(void *destination, int value, size_t size) {
  uint8_t *to = destination;
  uint64_t word = repeated((uint8_t)value);
  if (size < 4) {
    if (size) to[0] = to[size / 2] = to[size - 1] = (uint8_t)value;
  } else if (size < 8) {
    *(UnalignedHalfWord *)to = *(UnalignedHalfWord *)(to + size - 4) = (uint32_t)word;
  } else if (size < BULK_BYTES) {
    for (size_t at = 0; at + 8 < size; at += 8, keep_loop()) store_word(to + at, word);
    store_word(to + size - 8, word);
  } else {
    bulk_fill(to, value, size);
  }
  return destination;
}

void *memchr(const void *memory, int value, size_t size) {
  for (const uint8_t *at = memory; size; at++, size--, keep_loop())
    if (*at == (uint8_t)value) return (void *)at;
  return NULL;
}

int memcmp(const void *first, const void *second, size_t size) {
  const uint8_t *a = first, *b = second;
  for (; size >= 8 && load_word(a) == load_word(b); size -= 8) a += 8, b += 8;
  for (; size; a++, b++, size--, keep_loop())
    if (*a != *b) return *a - *b;
  return 0;
}

void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size) {
  for (const char *at = bytes; size >= wanted_size; at++, size--)
    if (!memcmp(at, wanted, wanted_size)) return (void *)at;
  return NULL;
}

size_t strnlen(const char *text, size_t limit) {
  size_t length = 0;
  for (; length < limit && text[length]; keep_loop()) length++;
  return length;
}

size_t strlen(const char *text) { return strnlen(text, PTRDIFF_MAX); }

int strncmp(const char *a, const char *b, size_t limit) {
  for (; limit; a++, b++, limit--, keep_loop())
    if (*a != *b || !*a) return (uint8_t)*a - (uint8_t)*b;
  return 0;
}

int strcmp(const char *a, const char *b) { return strncmp(a, b, PTRDIFF_MAX); }

char *strchr(const char *text, int character) { return memchr(text, character, strlen(text) + 1); }

char *strrchr(const char *text, int character) {
  for (size_t at = strlen(text) + 1; at--; keep_loop())
    if (text[at] == (char)character) return (char *)text + at;
  return NULL;
}
