// check: ranks=2 flags=-O0 mpi=mpich expect=mpi-deadlock
// The sender is slow in every round, which is no fault, and stops one round before the receiver.
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, data[8] = {0};
  MPI_Request request;
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(comm, &rank);
  if (rank) MPI_Psend_init(data, 2, 4, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &request);
  else MPI_Precv_init(data, 2, 4, MPI_INT, 1, 0, comm, MPI_INFO_NULL, &request);
  for (int round = 0; round < 3; round++) {
    if (rank) usleep(50000);
    MPI_Start(&request);
    if (rank) MPI_Pready_range(0, 1, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  if (!rank) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // <- here: "all partitions ready"
  }
  MPI_Request_free(&request);
  MPI_Finalize();
}
