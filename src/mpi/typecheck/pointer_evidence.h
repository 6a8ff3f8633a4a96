// pointer_evidence.h: what the types of the pointers into a piece of memory say of a buffer in it.
#pragma once
#include "mpi/typecheck/layout.h"

typedef struct {
  bool agrees;      // one has the buffer's type, or may have
  bool contradicts; // one has another, and leaves no doubt that it describes the buffer
  View view;        // of that pointer
  Liveness liveness;
  Mismatch mismatch;
} PointerEvidence;

PointerEvidence pointer_evidence(const Call *call, const FrameSnapshot *snapshot, const Buffer *buffer, Range memory);
