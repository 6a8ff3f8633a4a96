// check: ranks=1 expect=clean
// Nothing in ranksan may read device memory. These calls leave the MPI no reason to.
#include "gpu.h"
#include <mpi.h>

int main(void) {
  enum { N = 1 << 20 };
  int *device = on_device(N * sizeof(int)), *variable = device_variable();
  MPI_Request requests[2];
  MPI_Win window;
  MPI_Init(NULL, NULL);
  MPI_Bcast(device, N, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, variable, 100, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Ibcast(device, N, MPI_INT, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(variable, 100, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Cancel(&requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Win_create(device, N * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Finalize();
}
