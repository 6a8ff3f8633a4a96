// nans.h: the NaNs that arithmetic left in a buffer, on their way to another rank, a reduction or a file.
#pragma once
#include "mpi/buffers/buffer.h"
#include "runtime/api/nans.h"

// Each is only for when rs_nans_exist.
void buffer_nans_reach(const Buffer *buffer, NanSink sink, Call *call);
void buffer_nans_reduced(const Buffer *result); // any in it were reported by the rank that gave them
void buffer_nans_lose(const Buffer *buffer);    // its data goes into a window
// Plain bytes that mean the same on every rank, for rs_private_free; empty if there is nothing to tell.
Range buffer_nans_pack(const Buffer *buffer);

// The buffer has got `bytes` bytes of the data that was packed, from its byte `first` on. That may be negative.
void buffer_nans_unpack(const Buffer *buffer, int64_t first, int64_t bytes, Range packed);
