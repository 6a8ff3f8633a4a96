// collective.h: makes a collective call in its blocking, nonblocking or persistent form.
#pragma once
#include "data.h"

#if MPI_VERSION >= 4
#define PERSISTENT_FORM(Name) MPI_##Name##_init
#else
#include <mpi-ext.h>
#define PERSISTENT_FORM(Name) MPIX_##Name##_init
#endif

// The arguments are those of the blocking form. Arrays among them must last as long as the step.
#define COLLECTIVE(step, Name, Nonblocking, ...) \
  do { \
    int form = below(&(step)->shared, (step)->only_blocking ? 2 : 5); \
    describe(step, "MPI_%s%s", form == 2 || form == 3 ? #Nonblocking : #Name, form == 4 ? "_init" : ""); \
    if (DEFECT_PERSISTENT_IN_LISTS && form == 4) (step)->unusable = ~0U << TESTALL; \
    MPI_Request *request = form < 2 ? NULL : pending_request(step); \
    if (form < 2) MPI_##Name(__VA_ARGS__); \
    else if (form < 4) MPI_##Nonblocking(__VA_ARGS__, request); \
    else PERSISTENT_FORM(Name)(__VA_ARGS__, MPI_INFO_NULL, request), MPI_Start(request); \
  } while (0)

static inline int root_argument(const Comm *comm, int root) {
  if (connected(comm, comm->me, root)) return rank_of(comm, root);
  return comm->me == root ? MPI_ROOT : MPI_PROC_NULL;
}
