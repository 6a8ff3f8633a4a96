// violations.h: decides whether a buffer contradicts the program's declarations. In doubt it does not.
#pragma once
#include "mpi/buffers/buffer.h"

typedef struct {
  Call *call;
  const Buffer *buffer;
  bool written;
  bool is_argument;      // a status or an array that the call takes, given as bytes
  const char *status_of; // the function whose statuses a binding is handing back; else NULL
} BufferUse;

// False after a finding. Otherwise the same call may use as much of the same datatype anywhere in `valid_in`.
bool check_declarations(const BufferUse *use, Range *valid_in);
