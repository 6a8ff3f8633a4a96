// data_layout.h: one collective call's shape with its arguments filled in: which bytes go to which rank, and come from
// which. A layout never changes once made. It outlives the call while a request or a check holds it.
#pragma once
#include "mpi/buffers/buffer.h"
#include "mpi/collectives/shape.h"

// What this rank sends, or what it receives: block i goes to or comes from peer i.
typedef struct {
  int peer_count;
  int first_peer;     // the peers are consecutive ranks, unless listed
  int *peers;         // some may be MPI_PROC_NULL
  BlockLayout layout; // LAYOUT_ONE, LAYOUT_EQUAL or LAYOUT_VARIED
  Buffer block;       // the first, unless they are listed; its address is the argument's
  Buffer *blocks;
  bool in_place; // it lies within the other side's memory
} Side;

typedef struct UsedBuffer UsedBuffer;

typedef struct {
  int references;
  const Shape *shape;
  Side out, in;
  bool reduces;
  Buffer operands; // of a reduction: the count and datatype on which ranks must agree
  // Worked out from the rest at the first use, by data_check.c and memory.c.
  bool is_hashed, needs_nobody, is_apart;
  uint64_t balance;
  UsedBuffer *spans;
  size_t span_count;
} DataLayout;

DataLayout *data_layout_of(Call *call); // NULL if it rejected the call
DataLayout *data_layout_hold(DataLayout *data);
void data_layout_drop(DataLayout *data);

static inline int side_peer(const Side *side, int index) {
  return side->peers ? side->peers[index] : side->first_peer + index;
}

static inline Buffer side_block(const Side *side, int index) {
  if (side->blocks) return side->blocks[index];
  const Buffer *block = &side->block;
  if (side->layout == LAYOUT_ONE) return *block;
  return buffer_slice(block, index * block->count, side_peer(side, index) == MPI_PROC_NULL ? 0 : block->count);
}

// Visits the side's memory in as few buffers as it can, none empty. Returns false as soon as the visitor does.
typedef bool SpanVisitor(const Buffer *span, void *context);
bool side_each_span(const Side *side, SpanVisitor *visit, void *context);
