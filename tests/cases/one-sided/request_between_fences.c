// check: ranks=1 flags=-O0 expect=mpi-rma-sync mpi=mpich
#include <mpi.h>

int main(int argc, char **argv) {
  int cell = 0, value;
  MPI_Win window;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  MPI_Rget(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_unlock_all(window);
  MPI_Win_fence(0, window);
  MPI_Rget(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window, &request); // <- here: "does not allow"
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Finalize();
}
