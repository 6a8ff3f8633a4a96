// alias.h: handles that the program gets in place of the library's. A library gives one handle to all requests that
// complete at once, and gives that of a completed request to the very next, for which a stale copy would then pass.
// All of it needs the lock.
#pragma once
#include "mpi/core/library.h"

MPI_Request alias_take(void);
void alias_give_back(MPI_Request alias);
void aliases_free(void);
