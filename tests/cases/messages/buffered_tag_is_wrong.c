// check: ranks=2 flags=-O0 expect=mpi-deadlock
// One fault, one finding: that MPI_Buffer_detach would wait for this message too is no news.
#include <mpi.h>

int main(int argc, char **argv) {
  static char space[1000];
  int rank, size;
  void *detached;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Buffer_attach(space, sizeof space);
  if (!rank) MPI_Bsend(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  else MPI_Recv(&size, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // <- here: "has called MPI_Finalize"
  MPI_Buffer_detach(&detached, &size);
  MPI_Finalize();
}
