#include "mpi/core/empty_request.h"
#include "mpi/core/call.h"

static int query(void *state __attribute__((unused)), MPI_Status *status) {
  REAL(MPI_Status_set_cancelled)(status, false);
  return REAL(MPI_Status_set_elements)(status, MPI_BYTE, 0);
}

static int forget(void *state __attribute__((unused))) { return MPI_SUCCESS; }
static int cancel(void *state __attribute__((unused)), int complete __attribute__((unused))) { return MPI_SUCCESS; }

MPI_Request empty_request_start(void) {
  MPI_Request request;
  REAL(MPI_Grequest_start)(query, forget, cancel, NULL, &request);
  return request;
}
