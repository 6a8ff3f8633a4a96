// check: ranks=2 flags=-O0 needs=translator expect=mpi-collective-mismatch,uninit-use,mpi-buffer-in-use
// A reduction with an undefined operand still owns its buffers. MPI_Comm_disconnect is collective.
#include <mpi.h>

int main(int argc, char **argv) {
  int rank, unset[2], sums[2];
  MPI_Comm copy;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Iallreduce(unset, sums, 2, MPI_INT, MPI_SUM, copy, &request); // <- here: uninit-use
  unset[0] = 1;                                                     // <- here: mpi-buffer-in-use
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank) MPI_Comm_disconnect(&copy); // <- here: "without taking part"
  MPI_Finalize();
}
