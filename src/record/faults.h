// faults.h: every fault that ranksan can report, and the kind that users know it by.
//
// A row is FAULT(id, kind, severity, title, detail, hint). The checked process sends only the id and facts; the
// supervisor fills the sentences in:
//   {n0}  numbers[0] in decimal     {x0}  in hexadecimal     {b0}  as "1 byte" or "400 bytes"
//   {r0}  as "rank 3"               {s0}  "s" unless it is 1 {t0}  texts[0]
//   {p0}  rounded, as "23 KB"       {v}   "variable 'x'" if one lies at the Place, or else "a variable"
//   {c1}  texts[1] with a real number for each '#': numbers[1] is their size, and those after it are their bits
//   {place}  where the finding's Place lies, as in "an address 4 bytes after a 100-byte heap block"
//   {block}  "a heap block" or "an automatic array"     {array}  "t(0:12, 0:9)"     {element}  "t(13, 1)"
//   {rank}   "rank 2", the one that speaks
// A row of LABEL(id, text) introduces a related stack. Its text may use the same fields, with no index: a related
// stack has one number, one text and one Place.
#pragma once

#define FINDING_KINDS(X) \
  X(INVALID_READ, "invalid-read") \
  X(INVALID_WRITE, "invalid-write") \
  X(INVALID_FREE, "invalid-free") \
  X(MISMATCHED_FREE, "mismatched-free") \
  X(OVERLAP, "overlap") \
  X(UNINIT_USE, "uninit-use") \
  X(MEMORY_LEAK, "memory-leak") \
  X(MISALIGNED, "misaligned") \
  X(INVALID_FLOAT, "invalid-float") \
  X(CRASH, "crash") \
  X(DATA_RACE, "data-race") \
  X(FILE_RACE, "file-race") \
  X(MPI_BUFFER, "mpi-buffer") \
  X(MPI_BUFFER_TYPE, "mpi-buffer-type") \
  X(MPI_BUFFER_IN_USE, "mpi-buffer-in-use") \
  X(MPI_ARGUMENT, "mpi-argument") \
  X(MPI_HANDLE, "mpi-handle") \
  X(MPI_HANDLE_LEAK, "mpi-handle-leak") \
  X(MPI_LIFECYCLE, "mpi-lifecycle") \
  X(MPI_THREAD_LEVEL, "mpi-thread-level") \
  X(MPI_TYPE_MISMATCH, "mpi-type-mismatch") \
  X(MPI_TRUNCATION, "mpi-truncation") \
  X(MPI_UNMATCHED, "mpi-unmatched") \
  X(MPI_COLLECTIVE_MISMATCH, "mpi-collective-mismatch") \
  X(MPI_DEADLOCK, "mpi-deadlock") \
  X(MPI_MESSAGE_RACE, "mpi-message-race") \
  X(MPI_RMA_SYNC, "mpi-rma-sync") \
  X(MPI_RMA_RACE, "mpi-rma-race")

typedef enum {
#define X(id, name) KIND_##id,
  FINDING_KINDS(X)
#undef X
      KIND_COUNT
} FindingKind;

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING } Severity;

typedef enum {
#define FAULT(id, kind, severity, title, detail, hint) FAULT_##id,
#define LABEL(id, text)
#include "record/faults/all.def"
#undef FAULT
#undef LABEL
  FAULT_COUNT
} Fault;

typedef enum {
  LABEL_NONE,
#define FAULT(id, kind, severity, title, detail, hint)
#define LABEL(id, text) LABEL_##id,
#include "record/faults/all.def"
#undef FAULT
#undef LABEL
  LABEL_COUNT
} Label;
