// check: ranks=2 mpi=mpich expect=clean
// MPICH 4.0's MPI_Testall fails on a persistent collective that its MPI_Waitall completes.
#include <mpi.h>

static int query(void *state, MPI_Status *status) {
  MPI_Status_set_elements(status, MPI_INT, 0);
  return MPI_Status_set_cancelled(status, 0);
}
static int release(void *state) { return MPI_SUCCESS; }
static int cancel(void *state, int is_complete) { return MPI_SUCCESS; }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  for (int round = 0; round < 20; round++) {
    int out[2] = {1, 2}, in;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Grequest_start(query, release, cancel, 0, &requests[0]);
    MPI_Scatter_init(out, 1, MPI_INT, &in, 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Grequest_complete(requests[0]);
    MPI_Waitall(2, requests, statuses);
    MPI_Request_free(&requests[1]);
  }
  MPI_Finalize();
}
