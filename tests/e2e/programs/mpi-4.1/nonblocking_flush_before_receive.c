// check: ranks=2 flags=-O0 expect=mpi-deadlock
// Needs MPI 4.1. Each rank waits for its flush before it receives: first for a message that the library can deliver
// unasked, and then for one that it cannot.
#include <mpi.h>
#include <stdlib.h>

enum { COUNT = 1 << 18, ROOM = COUNT * sizeof(int) + MPI_BSEND_OVERHEAD };

int main(int argc, char **argv) {
  int rank, size, *cells = calloc(COUNT, sizeof *cells);
  void *space = malloc(ROOM);
  MPI_Request flush;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Buffer_attach(space, ROOM);

  MPI_Bsend(cells, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
  MPI_Buffer_iflush(&flush);
  MPI_Wait(&flush, MPI_STATUS_IGNORE); // <- here
  MPI_Recv(cells, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  MPI_Bsend(cells, COUNT, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
  MPI_Buffer_iflush(&flush);
  MPI_Waitany(1, &flush, &size, MPI_STATUS_IGNORE); // <- here
  MPI_Recv(cells, COUNT, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  MPI_Buffer_detach(&space, &size);
  free(space);
  free(cells);
  MPI_Finalize();
}
