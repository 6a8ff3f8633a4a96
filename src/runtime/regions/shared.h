// shared.h: the pages that the program has mapped as shared and writable, which others may write at any time.
// Any thread may call, from any instruction.
#pragma once
#include "runtime/base/base.h"

// No shared page lies outside these bounds. They only ever widen.
typedef struct {
  uintptr_t low, high;
} SharedBounds;
extern SharedBounds shared_bounds;

void shared_start(void);
void shared_note_mapping(Range pages, bool shared);
bool shared_page_at(uintptr_t address);
static inline bool is_shared(uintptr_t address) {
  return UNLIKELY(address < shared_bounds.high) && address >= shared_bounds.low && shared_page_at(address);
}
