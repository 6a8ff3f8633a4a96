// check: ranks=4 flags=-O0 mpi=mpich expect=mpi-deadlock,memory-leak
// In MPICH's tree rank 1 needs the operand of rank 2, which is only slow. The leak shows that the job went on.
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

static void leak(void) { *(volatile char *)malloc(1) = 0; } // <- here: memory-leak

int main(int argc, char **argv) {
  int rank, sum, note = 0;
  MPI_Comm comm;
  leak();
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  if (rank == 2) sleep(7);
  if (rank == 0) MPI_Recv(&note, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE); // <- here: mpi-deadlock
  MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 3, comm);
  if (rank == 1) MPI_Send(&note, 1, MPI_INT, 0, 0, comm);
  MPI_Comm_free(&comm);
  MPI_Finalize();
}
