// wait.h: the one loop in which calls block. It serves the channel, yields the processor, and finds deadlock.
#pragma once
#include "mpi/transport/channel.h"
#include "mpi/transport/communicator.h"
#include "mpi/transport/time.h"

typedef enum {
  PROGRESS_BLOCKED, // the library, too, could be waiting here
  PROGRESS_HELD,    // only the checker waits, to bring out a deadlock that buffering would hide
  PROGRESS_OVER,
} Progress;

typedef struct Dependency Dependency;
typedef struct Dependencies Dependencies;
typedef struct DeadlockFinding HiddenDeadlock;

// Make it the first member of a struct to give the callbacks their context.
typedef struct Wait Wait;
struct Wait {
  Call *call;
  Progress (*poll)(Wait *wait); // runs without the channel's lock
  // Says, with the lock held and only once the wait has lasted, whom it waits for. If it is NULL or adds no dependency,
  // the rank counts as running.
  void (*describe)(Wait *wait, Dependencies *dependencies);
  int pauses;     // more than the usual one between two turns; poll may change it
  StackId holder; // the operation for whose sake it is held; 0 is the call itself
  // Takes a hidden deadlock in which this wait stands, to raise or drop it later. If NULL, it is raised at once.
  void (*defer)(Wait *wait, const Dependency *dependency, HiddenDeadlock *deadlock);
  bool is_always_held;  // and not only for a sample of its calls, so it has a time limit of its own (budget.h)
  bool is_polling_loop; // it stands for a loop of tests (polling_loop.h)
  bool released;        // from then on PROGRESS_HELD counts as over
  int ranks_behind;     // if it alone was released from a hidden deadlock: how many others cannot go on before it
};

// Returns true when the wait is over; false when it was held and has been released, after a hidden deadlock or
// because holding took too long. It does not return from a real deadlock. Call it without the lock.
bool wait_for(Wait *wait);
// For calls that test without blocking: answers other ranks, and yields if the program seems to be polling in vain.
void wait_tested(bool found);
// Whether the operation at `site` may be held this time. Each site has a budget (budget.h). Needs the lock.
bool wait_may_hold(StackId site);

void on_long_wait(Time now, Time waited); // in dispatch/events.c; a few times a second, with the lock held

void wait_count_duplications(int more); // those of MPI_Comm_idup that are pending
bool wait_has_duplications(void);

static inline StackId wait_holder(const Wait *wait) { return wait->holder ? wait->holder : call_stack(wait->call); }

void hidden_deadlock_raise(HiddenDeadlock *deadlock); // each of these frees it
void hidden_deadlock_drop(HiddenDeadlock *deadlock);

// ---- Whom a wait waits for ----

// A dependency that a channel message will satisfy takes no question: a message on its way is never taken for a
// deadlock. That holds only if the other rank posts the message from a call of its own. If a handler may post it, or
// the library will satisfy the dependency, ask whether the other rank has done its part already.
typedef enum {
  QUESTION_NONE,
  QUESTION_RECEIVED,
  QUESTION_PARTITIONS,
  QUESTION_COLLECTIVES,
  QUESTION_ONE_SIDED,
  QUESTION_COUNT
} QuestionKind;
typedef struct {
  QuestionKind kind;
  uint64_t words[3];
} Question;
// Runs on the blocked rank that is waited for, with the lock held. False only if the asker cannot go on before this
// rank's present call returns.
typedef bool Answerer(int from, const Question *question);
extern Answerer *const answerers[QUESTION_COUNT]; // in dispatch/events.c

enum { DEPENDENCY_TEXT = 80 };
struct Dependency {
  int rank;              // a world rank,
  const Members *any_of; // or, if not NULL, whichever of these
  bool added;            // the checker added it: a deadlock through it is a hidden one
  Question question;
  char what[DEPENDENCY_TEXT]; // completes "waits in MPI_Recv for rank 1 ...", as in "to send a message with tag 3"
  StackId started;            // the nonblocking call that this is about, or 0
  // Raised in place of a deadlock when `rank` is in MPI_Finalize; numbers[0] is that rank and texts[1] is `what`.
  // 0 for the usual finding.
  Fault if_finished;
  Related (*clue)(
      const Dependency *dependency); // may be NULL; gives one more stack for the finding, with no text, or LABEL_NONE
};

// A wait goes on until all of its dependencies are satisfied, or after dependencies_any, until one is. Leaving one out
// of an all-of wait is safe. An any-of wait that may also end in some other way must call dependencies_unknown.
void dependencies_add(Dependencies *dependencies, const Dependency *dependency);
void dependencies_any(Dependencies *dependencies);
void dependencies_unknown(Dependencies *dependencies);
size_t dependencies_offered(const Dependencies *dependencies); // how often dependencies_add has been called
