// alias.h: stand-ins for the one handle that a library gives to all requests that complete at once.
// All of it needs the lock.
#pragma once
#include "mpi/core/library.h"

MPI_Request alias_take(void);
void alias_give_back(MPI_Request alias);
void aliases_free(void);
