// pattern.h: a set of bytes as equal blocks at equal distances, which is what loops and datatypes mostly touch.
#pragma once
#include "base/base.h"

// `count` blocks of `size` bytes. With one block the stride is 0; with more, it exceeds the size.
typedef struct {
  int64_t start, size, stride, count;
} Pattern;

static inline Pattern pattern_of(int64_t start, int64_t size) { return (Pattern){start, size, 0, 1}; }
static inline int64_t pattern_end(const Pattern *pattern) {
  return pattern->start + (pattern->count - 1) * pattern->stride + pattern->size;
}
Pattern pattern_hull(const Pattern *a, const Pattern *b);

// Adds a block that shares no byte with the pattern, if the result is a pattern too.
bool pattern_append(Pattern *pattern, int64_t start, int64_t size);
// Likewise for a block that may share bytes with it.
bool pattern_absorb(Pattern *pattern, int64_t start, int64_t size);

typedef struct {
  int64_t start, size; // the first run of bytes that both hold
  int64_t shift;       // how far apart the two blocks that hold it begin
} Overlap;
bool patterns_overlap(const Pattern *a, const Pattern *b, Overlap *overlap);
