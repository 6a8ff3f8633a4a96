// shape.h: which way each collective's data flows, and which arguments describe it. A row's VARIANT names its shape.
#pragma once
#include "mpi/core/handles.h"

typedef enum {
  SHAPE_BARRIER,
  SHAPE_BCAST,
  SHAPE_GATHER,
  SHAPE_GATHERV,
  SHAPE_SCATTER,
  SHAPE_SCATTERV,
  SHAPE_ALLGATHER,
  SHAPE_ALLGATHERV,
  SHAPE_ALLTOALL,
  SHAPE_ALLTOALLV,
  SHAPE_ALLTOALLW,
  SHAPE_REDUCE,
  SHAPE_ALLREDUCE,
  SHAPE_REDUCE_SCATTER,
  SHAPE_REDUCE_SCATTER_BLOCK,
  SHAPE_SCAN,
  SHAPE_EXSCAN,
  SHAPE_AMONG_NEIGHBOURS = 64, // added to another shape
} ShapeId;

typedef enum { FLOW_NONE, FLOW_FROM_ROOT, FLOW_TO_ROOT, FLOW_ALL, FLOW_UPWARD, FLOW_STRICTLY_UPWARD } Flow;

typedef enum {
  LAYOUT_ONE,        // one block, whatever the peer
  LAYOUT_EQUAL,      // a block for each peer, end to end
  LAYOUT_VARIED,     // each with its count and displacement
  LAYOUT_TYPED,      // and its datatype; displacements are in bytes
  LAYOUT_ALL_SHARES, // one block: the shares of all ranks of this group
  LAYOUT_OWN_SHARE,  // one block: this rank's share
} BlockLayout;

typedef struct {
  BlockLayout layout;
  Name buffer, count, type, displacements;
} Part;

typedef enum {
  IN_PLACE_NEVER,
  IN_PLACE_AT_ROOT,
  IN_PLACE_ANYWHERE,
  IN_PLACE_EVERYWHERE, // or nowhere
} InPlace;

typedef struct {
  Flow flow;
  InPlace in_place;
  Part send, receive;
} Shape;

const Shape *shape_of(const Call *call);
static inline bool is_among_neighbours(const Call *call) { return call->contract->variant & SHAPE_AMONG_NEIGHBOURS; }
static inline bool is_in_place(const Call *call, const Part *part) {
  return arg_pointer(call, part->buffer) == MPI_IN_PLACE;
}

// ---- For the rows: which arguments count on this rank, and how long its arrays are ----

bool is_root(const Call *call);
bool takes_part(const Call *call); // all but the root's bystanders on an intercommunicator
bool sends(const Call *call);
bool receives(const Call *call);
bool describes_send(const Call *call); // it sends, and not in place
bool describes_receive(const Call *call);
int destination_count(const Call *call);
int source_count(const Call *call);
