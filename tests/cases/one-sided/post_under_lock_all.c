// check: ranks=1 flags=-O0 expect=mpi-rma-sync
// A window must not be locked and exposed at once, and MPI_Win_lock_all locks the caller's own too.
#include <mpi.h>

int main(int argc, char **argv) {
  int *cell;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  MPI_Win_lock_all(0, window);
  MPI_Win_unlock_all(window);
  MPI_Win_post(MPI_GROUP_EMPTY, 0, window);
  MPI_Win_wait(window);

  MPI_Win_lock_all(0, window);              // <- here
  MPI_Win_post(MPI_GROUP_EMPTY, 0, window); // <- here: mpi-rma-sync "MPI_Win_lock_all opened"
  MPI_Win_wait(window);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Finalize();
}
