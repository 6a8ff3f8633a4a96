// check: ranks=2 flags=-O0 mpi=openmpi expect=mpi-collective-mismatch
// Open MPI picks a gather's algorithm by the size of the rank's own block, so natively this never ends.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int rank;
  char *own = calloc(4, 1), *all = calloc(2, 4);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Gather(own, rank ? 1 : 4, MPI_CHAR, all, 4, MPI_CHAR, 0, MPI_COMM_WORLD); // <- here: "from rank 1"
  free(own);
  free(all);
  MPI_Finalize();
}
