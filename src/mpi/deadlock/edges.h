// edges.h: this rank's edges in the wait-for graph. All of it needs the lock.
//
// The rank queries each rank that it depends on. The answer comes behind all that the other had posted, and gives its
// generation. If the dependency is still there afterwards, it cannot be satisfied before that generation ends. That
// stays true for ever, so edges from any ranks and times that agree on their generations make a consistent graph.
#pragma once
#include "mpi/deadlock/blocked.h"

// Looks at the waits again, publishes what has been proved since the last time, and queries anew.
void edges_review(void);
const WaitEdges *edges_now(void); // no waits and no edges if nothing is proved

void edges_post_status(Wait *wait); // tells `ranksan --status` whom it waits for, proved or not

// What a clause of the present edges is about. Without such a clause, the first dependency of a blocked thread.
typedef struct {
  Wait *wait; // NULL if no thread is blocked
  const Dependency *dependency;
  bool one_of_several, held;
} WaitReason;
WaitReason edges_reason(uint32_t clause);

// Looks for a clause that keeps this rank's only blocked thread waiting because `is_stuck` holds for each of its ranks,
// other than this one and those in MPI_Finalize. Gives one of those ranks; the wait is NULL if there is no such clause.
WaitReason edges_blocked_by(bool (*is_stuck)(int rank, const Dependency *dependency), int *stuck_rank);

// A rank that is computing answers nothing, so only a few queries may be on their way to it.
bool may_query(int rank); // and counts one if so
void query_answered(int rank);
Handler answer_dependency_query;
Handler take_dependency_answer;
