// undefined.h: carries the undefined bits of a buffer, with their origins, to wherever its data goes.
#pragma once
#include "mpi/buffers/buffer.h"

// Plain bytes that mean the same on every rank, for rs_private_free. Empty, with no allocation, if all is defined.
typedef struct {
  void *bytes;
  size_t size;
} Undefined;

Undefined undefined_pack(const Buffer *buffer, const Site *site);
// The first `bytes` bytes of the buffer's data have arrived: they become defined, but for what `undefined` holds.
void buffer_received(const Buffer *buffer, int64_t bytes, Undefined undefined);
// A finding explains whatever is undefined in it, so no use of that draws another. This is no write, and needs no call.
void buffer_excuse_undefined(const Buffer *buffer);
static inline void buffer_mark_defined(const Buffer *buffer) {
  buffer_received(buffer, buffer_bytes(buffer), (Undefined){0});
}
