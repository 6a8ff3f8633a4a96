// check: ranks=2 expect=mpi-buffer
// Needs an MPI that cannot use device memory.
#include "gpu.h"
#include <mpi.h>

int main(void) {
  int rank, *device = on_device(400), *host = pinned(400);
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Bcast(host, 100, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0) MPI_Send(device, 100, MPI_INT, 1, 0, MPI_COMM_WORLD); // <- here: mpi-buffer "this MPI cannot use it"
  else MPI_Recv(host, 100, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
