// check: ranks=2 flags=-O0 mpi=mpich expect=mpi-deadlock
// The first rank of a scan needs no data, so it is released. MPICH makes it wait all the same.
#include <mpi.h>

int main(int argc, char **argv) {
  int rank, sum, note = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank) MPI_Recv(&note, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // <- here
  MPI_Scan(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);                     // <- here
  if (!rank) MPI_Send(&note, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
