// check: ranks=2 flags=-O2 needs=translator expect=mpi-rma-race lines=any
// The target reads after a barrier, but the origin flushed its put only locally, so it may not have arrived.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, value = 42, *inbox;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(4 * sizeof *inbox, sizeof *inbox, MPI_INFO_NULL, MPI_COMM_WORLD, &inbox, &window);
  MPI_Win_lock_all(0, window);
  inbox[0] = 0;
  MPI_Win_sync(window);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Put(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, window); // <- here
    MPI_Win_flush_local(1, window);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_sync(window);
  if (rank == 1) printf("received %d\n", inbox[0]); // <- here
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Finalize();
}
