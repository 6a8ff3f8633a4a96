// check: ranks=2 flags=-O0 mpi=openmpi expect=mpi-collective-mismatch
// The root has been let go by the time that rank 1 shows that it will never take part.
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, steps = 10;
  MPI_Comm comm;
  MPI_Init(&argc, &argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_rank(comm, &rank);
  if (rank == 0) MPI_Bcast(&steps, 1, MPI_INT, 0, comm); // <- here: "without taking part"
  else usleep(2500000);
  MPI_Comm_free(&comm);
  MPI_Finalize();
}
