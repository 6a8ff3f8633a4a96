// check: ranks=2 flags=-O0 mpi=mpich lines=any expect=mpi-handle-leak,mpi-handle-leak|crash
// Over UCX, MPICH aborts in MPI_Finalize while memory is still registered. The leak must be reported all the same.
#include <mpi.h>

int main(int argc, char **argv) {
  static int cells[100];
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Win_create(cells, sizeof cells, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window); // <- here: mpi-handle-leak
  MPI_Finalize();                                                                 // <- here: crash
}
