// places.h: what lies at an address. Any thread may call, from any instruction.
#pragma once
#include "runtime/modules/unwind.h"
#include "runtime/regions/windows.h"

// The frame of this thread that holds `address`. Its sp takes in the red zone.
bool frame_holding(uintptr_t address, const Site *site, Frame *frame, WalkInputs *inputs);
bool is_dead_stack(uintptr_t address, const Site *site);
size_t mapped_prefix(Range range, bool for_writing); // of a range that has shadow
