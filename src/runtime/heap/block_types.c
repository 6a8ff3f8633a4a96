// Which blocks have a type of their own.
#include "runtime/api/debuginfo.h"
#include "runtime/heap/heap.h"

bool rs_block_has_type(uintptr_t address) {
  HeapBlock block;
  return heap_block_near(address, &block) && (block.family == FAMILY_NEW || block.family == FAMILY_NEW_ARRAY);
}
