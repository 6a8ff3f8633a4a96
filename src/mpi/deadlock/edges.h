// edges.h: this rank's edges in the wait-for graph. All of it needs the lock.
//
// The rank queries each rank that it depends on. The answer comes behind all that the other had posted, and gives its
// generation. If the dependency is still there afterwards, it cannot be satisfied before that generation ends. That
// stays true for ever, so edges from any ranks and times that agree on their generations make a consistent graph.
#pragma once
#include "mpi/deadlock/blocked.h"

// Edges come in the order of their waits and clauses. A wait cannot end while all ranks of any one clause are stuck.
typedef struct {
  Generation generation;
  int32_t rank;
  uint32_t wait, clause;
  bool added; // as in Dependency
} Edge;

typedef struct {
  Generation generation;
  uint32_t waits, edge_count; // a wait for each blocked thread
  bool finishing;             // the rank is in MPI_Finalize
  Edge edges[];
} WaitEdges;

static inline size_t edges_size(const WaitEdges *wait_edges) {
  return sizeof *wait_edges + wait_edges->edge_count * sizeof(Edge);
}

// Looks at the waits again, publishes what has been proved since the last time, and queries anew.
void edges_review(void);
const WaitEdges *edges_now(void); // no waits and no edges if nothing is proved

// What a clause of the present edges is about. Without such a clause, the first dependency of a blocked thread.
typedef struct {
  Wait *wait; // NULL if no thread is blocked
  const Dependency *dependency;
  bool one_of_several, held;
} WaitReason;
enum { NO_CLAUSE = UINT32_MAX };
WaitReason edges_reason(uint32_t clause);

// A rank that is computing answers nothing, so only a few queries may be on their way to it.
bool may_query(int rank); // and counts one if so
void query_answered(int rank);
Handler answer_dependency_query;
Handler take_dependency_answer;
