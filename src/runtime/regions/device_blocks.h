// device_blocks.h: the memory that device runtimes have allocated or pinned for the program.
// Any thread may call, from any instruction. Invariant: no two blocks overlap.
#pragma once
#include "runtime/api/devices.h"
#include "runtime/base/base.h"

void device_blocks_start(void);
// The program's own memory, which a runtime has only pinned, has the kind PLACE_MAPPED.
void device_block_add(DeviceBlock block);

void device_block_free(uintptr_t address, StackId freed); // if a live one starts there
void device_blocks_forget(void);
bool device_block_find(uintptr_t address, DeviceBlock *block); // live or freed
// The same, for one that a runtime allocated, and that has not been freed and become ordinary memory since.
bool device_block_at(uintptr_t address, DeviceBlock *block);

static inline Place place_in_device_block(const DeviceBlock *block, uintptr_t address) {
  return (Place){block->kind, address, block->range.start, block->range.size, 0};
}
