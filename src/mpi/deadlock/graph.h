// graph.h: finds a knot in the wait-for graph: a set of ranks of which each can go on only after another of them.
#pragma once
#include "base/table.h"

// Numbers a period in which a rank is blocked and does nothing that another rank could be waiting for.
// No two periods of one rank have the same number.
typedef uint64_t Generation;
enum { RUNNING = 0 };
#define FINISHED UINT64_MAX // the generation of a rank in MPI_Finalize

// Edges come in the order of their waits and clauses. A wait cannot end while all ranks of any one clause are stuck.
typedef struct {
  Generation generation;
  int32_t rank;
  uint32_t wait, clause;
  bool added; // as in Dependency
} Edge;
enum { NO_CLAUSE = UINT32_MAX };

typedef struct {
  Generation generation;
  uint32_t waits, edge_count; // a wait for each blocked thread
  bool finishing;             // the rank is in MPI_Finalize
  Edge edges[];
} WaitEdges;

static inline size_t edges_size(const WaitEdges *wait_edges) {
  return sizeof *wait_edges + wait_edges->edge_count * sizeof(Edge);
}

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
