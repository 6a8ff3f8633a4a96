// skipped.h: proves a hidden deadlock after the fact. All of it needs the lock. docs/internals/deadlock.md has the
// argument.
//
// A *skipped wait* is one that the rank would still be in if nothing were buffered. It goes on, and keeps such waits in
// a queue. Whatever it does next has a *precondition*: that the waits skipped so far have ended. A wait for an
// operation whose precondition does not hold yet is a skipped wait too. A cycle among the oldest waits of some ranks is
// a deadlock.
#pragma once
#include "mpi/deadlock/wait.h"
#include "mpi/transport/time.h"

// That this many skipped waits of a rank have ended, counted from the start of the run. Zero always holds.
typedef uint64_t Precondition;

typedef struct {
  uint64_t recorded, ended;
  bool has_heard; // some rank has announced a precondition to this one
} SkippedCounts;
extern SkippedCounts skipped;

// ---- Preconditions travel with the checker's messages ----

Precondition skipped_precondition_slowly(void);
void skipped_announce_slowly(int to, Precondition precondition);
Precondition skipped_announced_slowly(int from);
bool skipped_holds_slowly(int rank, Precondition precondition);

// Of an operation that the calling thread starts now.
static inline Precondition skipped_precondition(void) {
  return LIKELY(skipped.recorded == skipped.ended) ? 0 : skipped_precondition_slowly();
}
// Call it before posting any message whose handler asks skipped_announced. It seldom posts anything itself.
static inline void skipped_announce(int to, Precondition precondition) {
  if (UNLIKELY(skipped.recorded != skipped.ended)) skipped_announce_slowly(to, precondition);
}
static inline Precondition skipped_announced(int from) {
  return LIKELY(!skipped.has_heard) ? 0 : skipped_announced_slowly(from);
}
static inline bool skipped_holds(int rank, Precondition precondition) { // as far as this rank has heard
  return LIKELY(!precondition) || skipped_holds_slowly(rank, precondition);
}

// ---- Recording. The caller has asked budget_may_skip. ----

typedef struct {
  Dependency dependency;     // on one rank, with no clue
  Precondition precondition; // of that rank's operation,
  uint64_t ack;              // or, if it has not begun that yet, a number for skipped_take_ack
  StackId site;              // whose budget it counts against
  bool is_wildcard;          // a receive or probe that any rank could have satisfied
} SkippedWait;
void skipped_record(Call *call, const SkippedWait *wait);
void skipped_take_ack(int from, uint64_t ack); // with the precondition that `from` has announced

// ---- What the rank might have done otherwise ----

// A test or a wait for any request has shown the program a message. Without buffering it might have found none.
void skipped_note_choice(int sender, Precondition precondition);
// A message has been matched, by a receive or probe that was started under `own` and asked for `tag`.
typedef struct {
  uint64_t context;
  int sender, sent_tag, tag;
  bool any_source;
  Precondition precondition, own;
} SkippedMatch;
void skipped_note_match(const SkippedMatch *match); // not needed unless skipped.has_heard
void skipped_forget(void);                          // a cancelled receive might have taken any message

// ---- Finding cycles ----

void skipped_watch(Time now); // now and then, while the rank waits
// In MPI_Finalize, once every ack has come, and without the lock. Returns when all skipped waits have ended.
void skipped_settle(Call *call);

Handler take_precondition;
Handler take_ended_count;
Handler take_cycle_probe;
