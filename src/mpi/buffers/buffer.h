// buffer.h: whether a Buffer is valid memory that no other operation owns.
#pragma once
#include "mpi/core/handles.h"
#include "mpi/datatypes/datatype.h"

typedef enum { ACCESS_READ, ACCESS_WRITE } Access; // what the library does to it

// The buffer of a SEND_BUFFER or RECV_BUFFER argument; empty if it is insignificant or MPI_IN_PLACE,
// and for any other role.
INLINE Buffer buffer_of_parameter(const Call *call, const Contract *contract, const Parameter *parameter) {
  Buffer buffer = {.address = (uintptr_t)call->args[parameter->position], .name = parameter->name};
  bool is_buffer = parameter->role == ROLE_SEND_BUFFER || parameter->role == ROLE_RECV_BUFFER;
  const Handle *datatype = is_buffer ? call->handles[contract->position_of[parameter->with[1]] - 1] : NULL;
  bool is_significant = !(call->insignificant >> parameter->position & 1);
  if (!datatype || !datatype->type || !is_significant || buffer.address == (uintptr_t)MPI_IN_PLACE) return buffer;
  buffer.count = call->args[contract->position_of[parameter->with[0]] - 1];
  buffer.type = datatype->type;
  buffer.absent = call->absent[parameter->position];
  return buffer;
}
Buffer call_buffer(const Call *call, Name name);
INLINE void call_copy_buffer(const Call *call, Name name, Buffer *copy) {
  if (LIKELY(call->checked.name == name)) *copy = call->checked;
  else *copy = call_buffer(call, name);
}
Buffer buffer_of_bytes(Name name, const void *start, size_t size);
static inline int64_t buffer_bytes(const Buffer *buffer) {
  return buffer->count > 0 && buffer->type ? buffer->count * buffer->type->size : 0;
}
// `count` elements from element `first` on.
static inline Buffer buffer_slice(const Buffer *buffer, int64_t first, int64_t count) {
  uintptr_t offset = buffer->type ? (uintptr_t)(first * buffer->type->extent) : 0;
  return (Buffer){buffer->address + offset, count, buffer->type, buffer->name};
}

INLINE Range buffer_span(const Buffer *buffer) {
  size_t bytes = buffer->count > 0 ? contiguous_bytes(buffer->type, buffer->count) : 0;
  return LIKELY(bytes) ? (Range){buffer->address, bytes} : datatype_span(buffer->type, buffer->count, buffer->address);
}

// rs_inspect, for a buffer that is not empty and belongs to the array that starts at `origin`.
unsigned buffer_inspect(const Buffer *buffer, uintptr_t origin, Access access, const Site *site);
static inline bool buffer_lacks(const Buffer *buffer, unsigned bits) { return (buffer->absent & bits) == bits; }

// What the two roles check: valid memory, no overlap with itself if written, no clash with a pending operation, and
// on_buffer_used. False after a finding. Memory that is not even mapped rejects the call.
bool buffer_check(Call *call, const Buffer *buffer, Access access);
// For the roles themselves: they check call->checked, and fill in its `absent`.
void buffer_check_read(Call *call);
void buffer_check_written(Call *call);
// Likewise for a block of the array that starts at `origin`: one that lands in some other heap block is caught too.
bool buffer_check_part(Call *call, const Buffer *part, uintptr_t origin, Access access);
bool buffers_overlap(const Buffer *a, const Buffer *b); // byte-exact
// Raises if they overlap. The core does this for a row with both a SEND_BUFFER and a RECV_BUFFER.
bool buffers_check_disjoint(Call *call, const Buffer *read, const Buffer *written);
// For the operands of a reduction: raises uninit-use if an element is undefined. Spares a long double's padding.
bool buffer_check_defined(Call *call, const Buffer *buffer);
