// devices.h: buffers in GPU programs.
#pragma once
#include "mpi/buffers/buffer.h"
#include "runtime/api/devices.h"

bool is_beyond_host(Range run); // the layer must not read it, or would move it to the host if it did

// Each returns false after a finding.
bool devices_check_no_pending_copy(Call *call, const Buffer *buffer, Access access);
// For a buffer that lies in `block`: whether the MPI can use such memory.
bool devices_check_support(Call *call, const Buffer *buffer, const DeviceBlock *block);
