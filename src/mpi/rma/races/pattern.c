#include "base/general_registers.h"

#include "mpi/rma/races/pattern.h"

Pattern pattern_hull(const Pattern *a, const Pattern *b) {
  int64_t start = smaller(a->start, b->start);
  return pattern_of(start, larger(pattern_end(a), pattern_end(b)) - start);
}

static bool add_block(Pattern *pattern, int64_t start, int64_t size) {
  if (size != pattern->size) return false;
  int64_t after = start - (pattern_end(pattern) - size), before = pattern->start - start;
  int64_t stride = larger(after, before);
  if (stride <= size || (pattern->count > 1 && stride != pattern->stride)) return false;
  pattern->start = smaller(pattern->start, start);
  pattern->stride = stride;
  pattern->count++;
  return true;
}

bool pattern_absorb(Pattern *pattern, int64_t start, int64_t size) {
  int64_t end = pattern_end(pattern);
  if (start > end || start + size < pattern->start) return add_block(pattern, start, size);
  if (pattern->count > 1)
    return start >= pattern->start && start + size <= end &&
           (start - pattern->start) % pattern->stride + size <= pattern->size;
  pattern->start = smaller(pattern->start, start);
  pattern->size = larger(end, start + size) - pattern->start;
  return true;
}

bool pattern_append(Pattern *pattern, int64_t start, int64_t size) {
  return (start >= pattern_end(pattern) || start + size <= pattern->start) && pattern_absorb(pattern, start, size);
}

// The start of the first block that ends after `address`; the pattern must have one.
static int64_t block_reaching(const Pattern *pattern, int64_t address) {
  int64_t beyond = address - (pattern->start + pattern->size);
  if (beyond < 0 || !pattern->stride) return pattern->start;
  return pattern->start + (beyond / pattern->stride + 1) * pattern->stride;
}

bool patterns_overlap(const Pattern *a, const Pattern *b, Overlap *overlap) {
  int64_t at = larger(a->start, b->start), end = smaller(pattern_end(a), pattern_end(b));
  // With equal strides the picture repeats, so one period decides.
  if (a->stride && a->stride == b->stride) end = smaller(end, at + a->stride);
  while (at < end) {
    int64_t x = block_reaching(a, at), y = block_reaching(b, at);
    int64_t first = larger(x, y), last = smaller(x + a->size, y + b->size);
    if (first < last) {
      *overlap = (Overlap){first, last - first, first - smaller(x, y)};
      return true;
    }
    at = first;
  }
  return false;
}

GENERAL_REGISTERS_END
