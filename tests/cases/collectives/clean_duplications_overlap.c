// check: ranks=4 flags=-O0 expect=clean
// A blocking duplication while nonblocking ones are pending.
#include <mpi.h>
#include <stdlib.h>

enum { PENDING = 5 };

static void use_and_free(MPI_Comm *comm) {
  int one = 1, ranks;
  MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, *comm);
  if (ranks != 4) abort();
  MPI_Comm_free(comm);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Comm copies[PENDING], copy;
  MPI_Request requests[PENDING];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < PENDING; i++) MPI_Comm_idup(MPI_COMM_WORLD, &copies[i], &requests[i]);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  use_and_free(&copy);
  MPI_Waitall(PENDING, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < PENDING; i++) use_and_free(&copies[i]);
  MPI_Finalize();
}
