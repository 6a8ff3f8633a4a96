// buffer.h: the memory that an address, a count and a datatype describe.
#pragma once
#include "mpi/core/call.h"
#include "mpi/datatypes/datatype.h"

typedef struct Buffer {
  uintptr_t address;
  int64_t count;
  Datatype *type; // borrowed: hold it to keep the buffer past the call. May be NULL when count is 0.
  Name name;      // the argument, for findings
  uint8_t absent; // the bits that rs_inspect did not find when the call checked it, so that they need no second scan
} Buffer;

typedef enum { ACCESS_READ, ACCESS_WRITE } Access; // what the library does to it

// The buffer of a SEND_BUFFER or RECV_BUFFER argument; empty if it is insignificant or MPI_IN_PLACE,
// and for any other role.
Buffer call_buffer(const Call *call, Name name);
Buffer buffer_of_bytes(Name name, const void *start, size_t size);
static inline int64_t buffer_bytes(const Buffer *buffer) {
  return buffer->count > 0 && buffer->type ? buffer->count * buffer->type->size : 0;
}
// `count` elements from element `first` on.
static inline Buffer buffer_slice(const Buffer *buffer, int64_t first, int64_t count) {
  uintptr_t offset = buffer->type ? (uintptr_t)(first * buffer->type->extent) : 0;
  return (Buffer){buffer->address + offset, count, buffer->type, buffer->name};
}

static inline Range buffer_span(const Buffer *buffer) {
  return datatype_span(buffer->type, buffer->count, buffer->address);
}

// rs_inspect, for a buffer that is not empty and belongs to the array that starts at `origin`.
unsigned buffer_inspect(const Buffer *buffer, uintptr_t origin, Access access, const Site *site);
static inline bool buffer_lacks(const Buffer *buffer, unsigned bits) { return (buffer->absent & bits) == bits; }

// What the two roles check: valid memory, no overlap with itself if written, no clash with a pending operation, and
// on_buffer_used. False after a finding. Memory that is not even mapped rejects the call.
bool buffer_check(Call *call, const Buffer *buffer, Access access);
void buffer_check_argument(Call *call, Name name, Access access); // for the roles themselves
// Likewise for a block of the array that starts at `origin`: one that lands in some other heap block is caught too.
bool buffer_check_part(Call *call, const Buffer *part, uintptr_t origin, Access access);
bool buffers_overlap(const Buffer *a, const Buffer *b); // byte-exact
// Raises if they overlap. The core does this for a row with both a SEND_BUFFER and a RECV_BUFFER.
bool buffers_check_disjoint(Call *call, const Buffer *read, const Buffer *written);
// For the operands of a reduction: raises uninit-use if an element is undefined. Spares a long double's padding.
bool buffer_check_defined(Call *call, const Buffer *buffer);
