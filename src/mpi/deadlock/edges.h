// edges.h: the proof of whom this rank waits for. All of it needs the lock.
//
// The rank queries each rank that it needs. The answer comes behind all that the other had posted, and gives its
// generation. If the need is still there afterwards, it cannot be met before that generation ends. That stays true for
// ever, so edges from any ranks and times that agree on their generations make a consistent picture.
#pragma once
#include "mpi/deadlock/blocked.h"
#include "mpi/transport/time.h"

// Edges come in the order of their waits and clauses. A wait cannot end while all ranks of any one clause are stuck.
typedef struct {
  Generation generation;
  int32_t rank;
  uint32_t wait, clause;
  bool added;
} Edge;

typedef struct {
  Generation generation;
  uint32_t waits, edge_count;
  bool finishing;
  Edge edges[];
} WaitEdges;

static inline size_t edges_size(const WaitEdges *wait_edges) {
  return sizeof *wait_edges + wait_edges->edge_count * sizeof(Edge);
}

// Looks at the waits again, publishes what has been proved since the last time, and queries anew.
void edges_review(void);
const WaitEdges *edges_now(void); // no waits and no edges if nothing is proved

// What a clause of the present wait_edges is about. Without such a clause, the first need of a blocked, if it has one.
typedef struct {
  Wait *wait; // NULL if there is no blocked
  const Dependency *dependency;
  bool one_of_several, held;
} WaitReason;
enum { NO_CLAUSE = UINT32_MAX };
WaitReason edges_reason(uint32_t clause);

// An poller waits in a way that proves nothing: it tests in vain, or one of its threads is blocked while another runs.
// It may be waiting for this very rank, so no hold may last for ever behind it. These two need no lock.
void edges_note_vain_test(void);
bool edges_waits_for_poller(Time now); // as far as the latest answers go, directly or through other ranks

// A rank that is computing answers nothing, so only a few questions may be on their way to it.
bool may_question(int rank); // and counts one if so
void question_answered(int rank);
Handler answer_dependency_query;
Handler take_dependency_answer;
