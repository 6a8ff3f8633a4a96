// Frees its only window, and then passes as many messages as its argument says.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int rank, *cell, token = 0;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(sizeof *cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  MPI_Request late;
  MPI_Isend(NULL, 0, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &late); // its clock arrives after the window has gone
  MPI_Win_free(&window);
  MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&late, MPI_STATUS_IGNORE);
  for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
    MPI_Sendrecv_replace(&token, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
