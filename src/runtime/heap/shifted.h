// shifted.h: pointers that lie outside the block that they lead to: `table - 1`, an array that is indexed from a
// rank's first global index, or the end of a block. For the leak scan, once plain pointers have been followed.
#pragma once
#include "runtime/heap/block.h"

#define MAX_SHIFT_BITS (__builtin_ctzl(HEAP_SPACE.size) - 6)
static inline bool may_be_shifted(uintptr_t word) {
  return word - HEAP_SPACE.start + (1UL << MAX_SHIFT_BITS) < HEAP_SPACE.size;
}

typedef struct {
  uintptr_t pointer, place;
  uintptr_t before, after; // the words beside it
} StoredPointer;

bool shifted_begin(void);         // notes the blocks that are not reached; false if there is none
bool shifted_any_unreached(void); // of those, by now
// The one of those that the pointer was most likely made from; no block if something else explains it.
Block shifted_source(const StoredPointer *stored);
// For adjacent pointers, such as the rows of a matrix: what to add to each to get the start of its block, if one amount
// does that and leads to blocks that have no pointer to their start. Otherwise 0.
size_t shifted_alike(const uintptr_t *pointers, size_t count);
