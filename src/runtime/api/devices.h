// devices.h: what the runtime tells an MPI layer about GPUs. Any thread may call, from a function call.
#pragma once
#include "runtime/api/api.h"

#pragma GCC visibility push(default)

extern bool rs_devices_are_used; // set at the program's first call of a device runtime; nothing below matters before

// Memory that a device runtime has allocated.
typedef struct {
  Range range;
  PlaceKind kind;           // PLACE_DEVICE, PLACE_PINNED, PLACE_MANAGED or PLACE_DEVICE_FREED
  StackId allocated, freed; // the first is 0 if only the driver knows of the block
} DeviceBlock;

// False for any other memory, and for an address that is nobody's.
bool rs_device_block_at(uintptr_t address, DeviceBlock *block);
bool rs_device_block_holds(const DeviceBlock *block, Range range); // never, once it is freed
// As rs_locate, for an address in `block` or beside it.
void rs_locate_in_device_block(Finding *finding, const DeviceBlock *block, uintptr_t address);

// An asynchronous copy that the host has not waited for.
typedef struct {
  const char *function;
  StackId started;
  uintptr_t start; // of the memory in question
  bool writes;     // to that memory; else it reads from it
} PendingCopy;
bool rs_copies_are_pending(void);
// Finds one that forbids this access, and forgets it, so that it draws one finding.
bool rs_take_pending_copy(Range range, bool for_writing, PendingCopy *copy);

#pragma GCC visibility pop
