// generalized.h: requests that the program completes itself. The library runs its callbacks whenever it is asked about
// one that is complete, so it is asked only by the program's own call.
#pragma once
#include "mpi/core/call.h"

int start_generalized(Call *call);          // BY
int start_with_poll_and_wait(Call *call);   // BY, for MPICH's kind, which callbacks complete
void note_generalized_complete(Call *call); // CHECK, since the request may be gone afterwards
