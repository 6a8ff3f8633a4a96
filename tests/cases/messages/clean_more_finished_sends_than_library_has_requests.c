// check: ranks=1 flags=-O2 expect=clean mpi=mpich
// MPICH has 2^18 requests, and needs none for a send that is complete at once.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  enum { SENDS = 300000 };
  int value = 0;
  MPI_Request *requests = malloc(SENDS * sizeof(MPI_Request));
  MPI_Init(&argc, &argv);
  for (int i = 0; i < SENDS; i++) MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[i]);
  MPI_Waitall(SENDS, requests, MPI_STATUSES_IGNORE);
  free(requests);
  MPI_Finalize();
}
