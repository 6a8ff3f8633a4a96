// signature.h: the sequence of basic types in a message, as a value that means the same on every rank.
#pragma once
#include "mpi/datatypes/datatype.h"

typedef enum {
  SIGNATURE_PACKED = 1, // holds MPI_PACKED or a type that ranksan does not know: matches anything
  SIGNATURE_BYTES = 2,  // holds MPI_BYTE
} SignatureFlag;

typedef struct {
  uint64_t hash;
  int64_t bytes : 50;
  uint64_t flags : 2;
  uint64_t basic_id : 12; // if all elements have one basic type, else 0
} Signature;

Signature signature_of(const Datatype *type, int64_t count);

typedef enum { SIGNATURES_MATCH, SIGNATURES_DIFFER, SIGNATURE_TOO_LONG } SignatureMatch;
// Whether `sent` is a prefix of count x type. Where it is too long, types that are known to differ count first.
// MPI_BYTE matches only MPI_BYTE here; the flags let a caller be more lenient.
SignatureMatch signature_match(Signature sent, const Datatype *type, int64_t count);
bool signatures_equal(Signature a, Signature b); // as collectives require

// "100 x MPI_INT", "3 x {MPI_DOUBLE, 2 x MPI_INT}"; cut short with "..." where it does not fit.
typedef struct {
  char text[96];
} Description;
Description datatype_describe(const Datatype *type, int64_t count);
Description signature_describe(Signature signature); // mixed types come out as "24 bytes of mixed types"
