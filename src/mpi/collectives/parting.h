// parting.h: where two ranks stopped making their collective calls from the same place. All of it needs the lock.
#pragma once
#include "mpi/deadlock/wait.h"

// For each pair of calls that is compared. `other` is a rank of the world, and its stack has this rank's id for it.
void parting_note(uint64_t context, int other, StackId own_stack, StackId other_stack);
// Adds the last call that the two made together, and the first that they did not, unless the finding is about those.
void parting_relate(Finding *finding, uint64_t context, int other, StackId other_stack);
Related parting_clue(const Dependency *dependency); // for a rank that waits in a collective call
