// standing.h: the proof of whom this rank waits for. All of it needs the lock.
//
// The rank challenges each rank that it needs. The answer comes behind all that the other had posted, and gives its
// epoch. If the need is still there afterwards, it cannot be met before that epoch ends. That stays true for ever, so
// edges from any ranks and times that agree on their epochs make a consistent picture.
#pragma once
#include "mpi/peers/time.h"
#include "mpi/waiting/blocked.h"

// Edges come in the order of their waits and clauses. A wait cannot end while all ranks of any one clause are stuck.
typedef struct {
  Epoch epoch;
  int32_t rank;
  uint32_t wait, clause;
  bool added;
} Edge;

typedef struct {
  Epoch epoch;
  uint32_t waits, edge_count;
  bool finishing;
  Edge edges[];
} Standing;

static inline size_t standing_size(const Standing *standing) {
  return sizeof *standing + standing->edge_count * sizeof(Edge);
}

// Looks at the waits again, publishes what has been proved since the last time, and challenges anew.
void standing_review(void);
const Standing *standing_now(void); // no waits and no edges if nothing is proved

// What a clause of the present standing is about. Without such a clause, the first need of a sleeper, if it has one.
typedef struct {
  Wait *wait; // NULL if there is no sleeper
  const Need *need;
  bool one_of_several, held;
} Grounds;
enum { NO_CLAUSE = UINT32_MAX };
Grounds standing_grounds(uint32_t clause);

// An idler waits in a way that proves nothing: it tests in vain, or one of its threads is blocked while another runs.
// It may be waiting for this very rank, so no hold may last for ever behind it. These two need no lock.
void standing_note_vain_test(void);
bool standing_waits_for_idler(Time now); // as far as the latest answers go, directly or through other ranks

// A rank that is computing answers nothing, so only a few questions may be on their way to it.
bool may_question(int rank); // and counts one if so
void question_answered(int rank);
