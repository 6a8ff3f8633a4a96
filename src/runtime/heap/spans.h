// spans.h: small blocks lie in spans of 1 MB, each cut into slots of one size class. Any thread may call.
// A block starts its slot and the rest is red zone, which also guards the start of the next block.
// Invariant: all of a slot that holds no live block is forbidden, except for the unused and the partly
// forbidden slots of a sparse span.
#pragma once
#include "runtime/heap/block.h"

enum {
  SPAN_BYTES = MIB,
  SPAN_LEAD = SMALLEST_PAGE, // the red zone before the first slot, and so the largest alignment of a slot
  MAX_SLOT = 128 * KIB,
  LINEAR_CLASSES = 32, // slots grow by 16 bytes up to this class, and by eighths of a power of two from there
  CLASS_COUNT = LINEAR_CLASSES + 8 * 8 + 1,
  POOL_COUNT = 2 * CLASS_COUNT,
  RECIPROCAL_BITS = 40,
};

typedef struct Span {
  Record *records;
  uint64_t reciprocal;         // divides by slot_bytes
  uint32_t slot_bytes, carved; // slots from `carved` on have never been handed out
  uint16_t pool;
  bool huge;                // it has huge pages
  bool recycled;            // its memory has been used by another size class, or by this one
  bool sparse;              // the shadow of a slot that has never been used is that of a new block, and takes no memory
  uint32_t vacant;          // counts the bits set in `vacancies`
  uint32_t guarded, cursor; // how many bytes are forbidden; no earlier word of `vacancies` has a bit set
  uint64_t *vacancies;
  struct Span *next, **link; // in its pool's list while it has room, or in a list of empty spans
} Span;

typedef struct {
  Range used; // the spans that exist
  Span *table;
  size_t carved_bytes;
} Spans;
extern Spans spans;

static inline unsigned class_of_bytes(size_t bytes) {
  if (bytes <= (size_t)LINEAR_CLASSES * MIN_ALIGNMENT) return (bytes + MIN_ALIGNMENT - 1) / MIN_ALIGNMENT;
  unsigned step_bits = 60 - __builtin_clzl(bytes - 1);
  return LINEAR_CLASSES + (step_bits - 7) * 8 + ((bytes - 1) >> step_bits) + 1;
}

static inline size_t bytes_of_class(unsigned size_class) {
  if (size_class <= LINEAR_CLASSES) return (size_t)size_class * MIN_ALIGNMENT;
  unsigned steps = size_class - LINEAR_CLASSES;
  return (size_t)(8 + steps % 8) << (6 + steps / 8);
}

// The MPI library has spans of its own, so that its pointers to what it has freed never lead to a block of the program.
static inline unsigned pool_for(unsigned size_class, Owner owner) {
  return size_class + (owner == OWNER_LIBRARY ? CLASS_COUNT : 0);
}
static inline unsigned class_of_pool(unsigned pool) { return pool % CLASS_COUNT; }

static inline Span *span_of(uintptr_t address) { return &spans.table[(address - spans.used.start) / SPAN_BYTES]; }

static inline size_t slot_index(const Span *span, uintptr_t address) { // the lead gives an index beyond all slots
  return ((address - SPAN_LEAD) % SPAN_BYTES * span->reciprocal) >> RECIPROCAL_BITS;
}

// `address` must lie in spans.used.
static inline Block small_block(uintptr_t address) {
  const Span *span = span_of(address);
  size_t index = slot_index(span, address);
  if (index >= span->carved || !span->records[index].used) return (Block){0};
  Record *record = &span->records[index];
  uintptr_t start = round_down(address, SPAN_BYTES) + SPAN_LEAD + index * span->slot_bytes;
  return (Block){{start, span->slot_bytes - record->slack}, record};
}

void spans_start(void);
size_t spans_take(unsigned pool, uintptr_t *slots, size_t wanted); // the lowest address comes last
void spans_give(const uintptr_t *slots, size_t count);
void spans_trim(size_t bytes); // returns about that much of empty spans to the system
void spans_visit_live(BlockVisitor *visit, void *argument);
