// graph.h: finds a knot in the wait-for graph: a set of ranks of which each can go on only after another of them.
#pragma once
#include "mpi/deadlock/edges.h"

typedef struct {
  Keyed by_rank;
  WaitEdges *wait_edges; // NULL until it has come
  bool asked;            // a query for them is on its way
  // Set by graph_find_knot.
  bool stuck, reached;
  bool held;       // a clause that the checker added keeps it stuck
  uint32_t clause; // one that keeps it stuck
} Node;

typedef enum {
  KNOT_REAL,   // without the dependencies that the checker added
  KNOT_HIDDEN, // with them
} KnotKind;

// The ranks that keep one another stuck, beginning with the searching rank, each after one that waits for it.
typedef struct {
  const Node **nodes; // for rs_private_free
  size_t count;       // 0 if there is no knot
} Knot;

static inline int node_rank(const Node *node) { return (int)node->by_rank.major; }
bool edges_is_held(const WaitEdges *wait_edges); // some edge was added by the checker

// Finds a knot only for the one rank that is to report it: the lowest on a cycle (for a hidden one, the lowest that is
// held), or one that waits for ranks in MPI_Finalize alone. Ranks that merely wait for a knot find none.
Knot graph_find_knot(const Table *nodes, int own_rank, KnotKind kind);
