// access.h: one access to window memory, and the rule for which two of them conflict.
#pragma once
#include "mpi/ordering/clock.h"
#include "mpi/rma/races/pattern.h"

typedef enum {
  BY_OWNER_ANYWHERE, // no access: says only that the window's owner touched some part of it
  BY_INSTRUCTION,    // a load or a store, or an MPI call that uses the bytes as a buffer
  BY_ORIGIN_BUFFER,  // the bytes are the origin or result buffer of a one-sided call
  BY_PUT_OR_GET,     // a put or a get
  BY_ATOMIC,         // an accumulate of any kind
} Accessor;

typedef enum {
  EPOCH_NONE,
  EPOCH_FENCE,
  EPOCH_PSCW,
  EPOCH_UNCHECKED_LOCK,
  EPOCH_SHARED_LOCK,
  EPOCH_EXCLUSIVE_LOCK
} Epoch;

typedef enum {
  FOOTPRINT_WRITES = 1,
  FOOTPRINT_APPROXIMATE = 2, // it touched some of these bytes, and which is no longer known
  FOOTPRINT_COARSE = 4,      // approximate, but other ranks accessed none of them: see races/granularity.h
  FOOTPRINT_POLLS = 8,       // a load after MPI_Win_sync in a passive epoch
  FOOTPRINT_SHARED = 16,     // a load or a store in a shared window, made while its flags were seen
} FootprintFlag;

enum { NO_FUNCTION = UINT16_MAX, ANY_OP = 0 };

// What was touched, and how. It has no padding, so that it can be hashed and compared as bytes.
typedef struct {
  Pattern bytes;
  StackId stack;
  ThreadId thread;
  uint16_t function; // a FunctionId, or NO_FUNCTION for an instruction
  uint8_t accessor, epoch, flags;
  uint8_t op, element_class, element_size; // of an atomic; ANY_OP mixes with every operator
} Footprint;

// When: at some time from `begin` to the end of the segment `end`.
typedef struct {
  VectorTime begin;
  Timestamp end;       // at time 0 while it is pending
  Timestamp published; // for an atomic update: whoever has observed this timestamp may have seen its effect
  bool is_merged;      // it stands for many, whose own times are lost
  uint32_t fence;      // the number of the fence that opened its epoch
} Occurrence;

typedef struct {
  Footprint what;
  Occurrence when;
} Record;

static inline int footprint_rank(const Footprint *what) { return thread_rank(what->thread); }
static inline bool is_remote(const Footprint *what) { return what->accessor >= BY_PUT_OR_GET; }
static inline uint64_t footprint_hash(const Footprint *what) {
  uint64_t shape = (uint64_t)what->bytes.size ^ (uint64_t)what->bytes.count << 20 ^ (uint64_t)what->bytes.stride << 40;
  return hash_words(hash_step((uint64_t)what->bytes.start, shape), (uint64_t)what->stack << 32 | what->thread);
}
static inline bool precedes(const Occurrence *a, const Occurrence *b) {
  return happens_before(a->end, &b->begin) || (a->published.time && was_observed(a->published, &b->begin));
}

typedef enum { CONFLICT_NONE, CONFLICT_PLAIN, CONFLICT_TYPES, CONFLICT_MISALIGNED, CONFLICT_OPS } Conflict;
// Whether the two need synchronisation between them. BY_OWNER_ANYWHERE conflicts with every remote access.
Conflict conflict_of(const Footprint *a, const Footprint *b, Overlap *overlap);

// ---- Lists of records, which own their clocks ----

typedef struct {
  Record *items;
  size_t count, room;
} Records;

void records_push(Records *records, const Record *record);
// Adds one block, merged into a recent record where that loses nothing. Holds its own reference to the clock.
void records_note(Records *records, const Record *record);
// As a push, if the last record can stand for this one too without any loss. Returns whether one does.
bool records_prolong(Records *records, const Record *record);
void records_approximate(Records *records, const Record *record); // as a push that widens a recent record instead
void records_clear(Records *records);
void records_free(Records *records);
