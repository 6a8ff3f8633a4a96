// MPI_Pack and MPI_Unpack. Both libraries lay the data end to end, so its undefined bits go along as a message's do.
#include "mpi/buffers/undefined.h"
#include "mpi/chapters/datatypes.h"
#include "mpi/datatypes/signature.h"

typedef struct {
  bool is_packing;
  Buffer data;
  Name packed, room; // the arguments
} Packing;

static Packing packing_of(const Call *call) {
  if (has_arg(call, ARG_outsize)) return (Packing){true, call_buffer(call, ARG_inbuf), ARG_outbuf, ARG_outsize};
  return (Packing){false, call_buffer(call, ARG_outbuf), ARG_inbuf, ARG_insize};
}

static Word position_of(const Call *call) { return arg_element(call, ARG_position, 0); }

static Buffer packed_part(const Call *call, const Packing *packing, Word position, Word size) {
  return buffer_of_bytes(packing->packed, (const char *)arg_pointer(call, packing->packed) + position, (size_t)size);
}

// An external representation has sizes of its own, which only the library knows.
void check_packing(Call *call) {
  Packing packing = packing_of(call);
  Word position = position_of(call), room = arg(call, packing.room), size = buffer_bytes(&packing.data);
  if (position < 0) {
    RAISE_RECOVERABLE(call, INVALID_VALUE, .numbers = {position}, .texts = {[1] = "*position", "is negative"});
  } else if (!size || has_arg(call, ARG_datarep) || call->reported) {
    return;
  } else if (size > room - position) {
    Finding finding = {.fault = FAULT_PACKED_BUFFER_OVERRUN,
                       .numbers = {size, position, room},
                       .texts = {[1] = argument_names[packing.packed]}};
    Description contents = datatype_describe(packing.data.type, packing.data.count);
    finding.texts[2] = contents.text;
    call_raise_recoverable(call, &finding);
  } else {
    Buffer part = packed_part(call, &packing, position, size);
    if (buffer_check_part(call, &part, (uintptr_t)arg(call, packing.packed),
                          packing.is_packing ? ACCESS_WRITE : ACCESS_READ))
      buffers_check_disjoint(call, packing.is_packing ? &packing.data : &part,
                             packing.is_packing ? &part : &packing.data);
  }
}

int pack_data(Call *call) {
  Packing packing = packing_of(call);
  Word before = position_of(call);
  int code = call_real(call);
  if (code != MPI_SUCCESS) return code;
  Buffer part = packed_part(call, &packing, before, position_of(call) - before);
  const Buffer *from = packing.is_packing ? &packing.data : &part, *to = packing.is_packing ? &part : &packing.data;
  Undefined undefined = buffer_bytes(from) == buffer_bytes(to) ? undefined_pack(from, &call->site) : (Undefined){0};
  buffer_received(to, buffer_bytes(to), undefined);
  rs_private_free(undefined.bytes);
  return code;
}
