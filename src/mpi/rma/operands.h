// operands.h: the buffers and the target of one put, get or accumulate, and the checks that need no epoch.
#pragma once
#include "mpi/collectives/operators.h"
#include "mpi/rma/window.h"

typedef struct {
  Buffer source, compare, result; // at the origin; any may be empty
  Buffer target;                  // its address is an offset in the target's window
  int64_t bytes;                  // how much of the target is touched
  bool is_atomic, writes, fetches;
  Operator op;
} Operands;

void operands_read(const Call *call, Operands *operands);
void operands_check_types(Call *call, const Operands *operands);
// Places the target in the peer's window, and rejects the call if it does not fit. Needs the channel's lock.
void operands_check_bounds(Call *call, Operands *operands, Window *window, Peer *peer);
