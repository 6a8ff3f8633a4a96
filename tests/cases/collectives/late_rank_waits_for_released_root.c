// check: ranks=3 flags=-O0 expect=mpi-deadlock
// Rank 2 comes so late that the others have been let into the library, where the root waits for its operand.
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, sum, note = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 2) usleep(2500000);
  if (rank == 2) MPI_Recv(&note, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // <- here
  MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);                     // <- here: "can never return"
  if (rank == 0) MPI_Send(&note, 1, MPI_INT, 2, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
