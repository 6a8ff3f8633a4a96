// check: ranks=3 flags=-O0 expect=mpi-collective-mismatch
#include <mpi.h>
#include <stddef.h>

int main(void) {
  int rank;
  MPI_Comm half, between, merged;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
  MPI_Intercomm_merge(between, rank % 2, &merged);
  MPI_Comm_free(&merged);
  MPI_Intercomm_merge(between, rank, &merged); // <- here: "different values of high"
  MPI_Finalize();
}
