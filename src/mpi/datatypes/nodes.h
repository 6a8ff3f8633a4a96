// nodes.h: how trees are put together. Private to src/mpi/datatypes.
#pragma once
#include "mpi/datatypes/signature.h"

typedef struct FlatType {
  size_t length; // 0 if the list would be too long
  StridedRun list[];
} FlatType;

Datatype *node_new(size_t members, int64_t repeats, int64_t stride); // with one reference
// Once its members, whose references it takes over, are filled in. Its extent is left as that of its data.
Datatype *node_finish(Datatype *node);
Datatype *node_basic(const char *name, unsigned basic_id, BasicClass basic_class, int64_t size);
void signature_compute(Datatype *node);

enum { UNKNOWN_BASIC_ID = 1 };
Datatype *unknown_basic(int64_t size); // stands for a predefined type that has no row
