// finding.h: puts the finding of a deadlock together from the positions of its ranks. All of it needs the lock.
#pragma once
#include "mpi/deadlock/wait.h"

enum { NAME_TEXT = 48, POSITION_TEXT = 2 * NAME_TEXT + DEPENDENCY_TEXT };

// How many of this rank's operations a schedule has told what to wait for. The program could go on in another way, so a
// deadlock with such a rank in it is not the program's.
extern int deadlock_forced_waits;
_Noreturn void on_forced_deadlock(void); // in dispatch/events.c

// Where one rank waits, and for whom.
typedef struct {
  int rank, peer;
  Label label; // LABEL_NONE: it is running
  StackId stack, started;
  bool is_forced; // see deadlock_forced_waits
  Related clue;
  char text[POSITION_TEXT];
} Position;

// This rank's. The dependency may be NULL. `held`: the library would not wait here.
Position position_in(const char *function, StackId stack, const Dependency *dependency, bool held, bool one_of_several);
void position_share_stacks(int to, const Position *position); // before it is posted
Position position_from(int from, const Position *posted);

// A finding with the texts that it points to.
typedef struct DeadlockFinding {
  Finding finding;
  char texts[FINDING_RELATED][POSITION_TEXT], what[DEPENDENCY_TEXT];
  size_t shown;
  bool is_forced;
  WaitRun waits[FINDING_WAITS];
} DeadlockFinding;

// For hidden_deadlock_raise or hidden_deadlock_drop.
DeadlockFinding *deadlock_finding_new(Fault fault, const char *function, StackId stack, const Dependency *dependency);
// Each does what there is room for.
void deadlock_finding_show_wait(DeadlockFinding *deadlock, const Position *position);
void deadlock_finding_show_causes(DeadlockFinding *deadlock, const Position *position);
