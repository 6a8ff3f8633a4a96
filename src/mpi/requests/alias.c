// Aliases are completed generalized requests. The library is always given the true handle in their place, so they can
// be used again and again.
#include "mpi/requests/alias.h"
#include "base/table.h"
#include "mpi/core/call.h"

static MPI_Request *spares;
static size_t spare_count, made;

static int query(void *state __attribute__((unused)), MPI_Status *status) {
  REAL(MPI_Status_set_cancelled)(status, false);
  return REAL(MPI_Status_set_elements)(status, MPI_BYTE, 0);
}

static int forget(void *state __attribute__((unused))) { return MPI_SUCCESS; }
static int cancel(void *state __attribute__((unused)), int complete __attribute__((unused))) { return MPI_SUCCESS; }

MPI_Request alias_take(void) {
  if (spare_count) return spares[--spare_count];
  spares = with_room(spares, made++, sizeof(MPI_Request));
  MPI_Request alias;
  REAL(MPI_Grequest_start)(query, forget, cancel, NULL, &alias);
  REAL(MPI_Grequest_complete)(alias);
  return alias;
}

void alias_give_back(MPI_Request alias) { spares[spare_count++] = alias; }

void aliases_free(void) {
  while (spare_count) REAL(MPI_Wait)(&spares[--spare_count], MPI_STATUS_IGNORE);
}
