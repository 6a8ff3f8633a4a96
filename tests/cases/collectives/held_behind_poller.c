// check: ranks=4 flags=-O0 expect=mpi-collective-mismatch
// Rank 3 polls, with a deadline, for what the root sends only after its broadcast, and ranks 1 and 2 wait for rank 3.
// Holding the root would hang the job. It must go on, and the calls that were not held must still be compared.
#include <mpi.h>

int main(int argc, char **argv) {
  int rank, steps = 10, token = 0;
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(comm, &rank);
  double deadline = MPI_Wtime() + 1000;
  for (int i = 0; i < 9; i++) MPI_Bcast(&steps, 1, MPI_INT, 0, comm); // MPICH 5 synchronises in one of the first
  for (int round = 0; round < 12; round++) {
    for (int found = 0; rank == 3 && !found && MPI_Wtime() < deadline;)
      MPI_Iprobe(0, 0, comm, &found, MPI_STATUS_IGNORE);
    if (rank > 0) MPI_Recv(&token, 1, MPI_INT, (rank + 1) % 4, 0, comm, MPI_STATUS_IGNORE);
    if (rank > 1) MPI_Send(&token, 1, MPI_INT, rank - 1, 0, comm);
    int differs = rank == 2 && round == 11;
    MPI_Bcast(&steps, differs ? sizeof steps : 1, differs ? MPI_BYTE : MPI_INT, 0, comm); // <- here
    if (rank == 0) MPI_Send(&token, 1, MPI_INT, 3, 0, comm);
  }
  MPI_Finalize();
}
