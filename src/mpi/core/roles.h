// roles.h: what an argument of an MPI function can be. docs/internals/contracts.md gives the meaning of each role.
#pragma once

// X(role, stage, operands). Arguments are checked by rising stage, so that a later one may rely on an earlier one.
// Operands: n this argument's name, a another argument, k a kind of handle, e an expression, t a text; ? optional.
#define ROLES(X) \
  X(HANDLE, 0, "kn") \
  X(FREE, 0, "kn") \
  X(UPDATE, 0, "kn") \
  X(VALUE, 1, "n") \
  X(MANUAL, 1, "n") \
  X(IGNORED, 1, "n") \
  X(DEST, 1, "n") \
  X(SOURCE, 1, "n") \
  X(ROOT, 1, "n") \
  X(RANK, 1, "n") \
  X(TAG, 1, "n") \
  X(RECV_TAG, 1, "n") \
  X(COUNT, 2, "n") \
  X(DATATYPE, 2, "n") \
  X(VALID, 2, "net") \
  X(CALLBACK, 2, "n") \
  X(STRING, 2, "n?e") \
  X(IN, 2, "n") \
  X(INOUT, 2, "n") \
  X(OUT, 3, "n?e") \
  X(NEW, 3, "kn") \
  X(NEW_REQUEST, 3, "n") \
  X(STATUS, 3, "n") \
  X(STATUSES, 3, "ne") \
  X(IN_ARRAY, 3, "ne") \
  X(COUNTS, 3, "ne") \
  X(HANDLES, 3, "kne") \
  X(DATATYPES, 3, "ne") \
  X(OUT_ARRAY, 3, "ne?e") \
  X(OUT_STRING, 3, "ne?e") \
  X(DISPLACEMENTS, 4, "nae") \
  X(SEND_BUFFER, 4, "naa") \
  X(RECV_BUFFER, 4, "naa")
