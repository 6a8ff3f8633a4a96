#include "mpi/chapters/status_fields.h"

static Range field_of(const Call *call) {
  static const size_t offsets[] = {[STATUS_SOURCE] = offsetof(MPI_Status, MPI_SOURCE),
                                   [STATUS_TAG] = offsetof(MPI_Status, MPI_TAG),
                                   [STATUS_ERROR] = offsetof(MPI_Status, MPI_ERROR)};
  return (Range){(uintptr_t)arg_pointer(call, ARG_status) + offsets[call->contract->variant], sizeof(int)};
}

void note_field_read(Call *call) {
  uint8_t bits[sizeof(int)];
  OriginId origin = rs_read_undefined(field_of(call), bits, &call->site);
  rs_write_undefined(range_at(arg_pointer(call, ARG_value), sizeof bits), bits, origin);
}

void check_field_writable(Call *call) { call_check_output(call, ARG_status, field_of(call)); }
void note_field_written(Call *call) { rs_mark_defined(field_of(call)); }
