// check: ranks=3 flags=-O0 expect=mpi-handle-leak
// Natively MPI_Finalize survives these. The windows overlap in their ranks, and each rank has others.
#include <mpi.h>

int main(int argc, char **argv) {
  int rank, *cell;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int left_out = 0; left_out < 3; left_out++) {
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank == left_out ? MPI_UNDEFINED : 0, 0, &pair);
    if (pair == MPI_COMM_NULL) continue;
    MPI_Win_create_dynamic(MPI_INFO_NULL, pair, &window); // <- here: "MPI_Win_create_dynamic"
    MPI_Comm_free(&pair);
  }
  MPI_Win_allocate_shared(4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window); // <- here: "MPI_Win_allocate"
  MPI_Finalize();
}
