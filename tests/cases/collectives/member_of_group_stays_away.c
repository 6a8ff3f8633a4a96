// check: ranks=3 flags=-O0 expect=mpi-deadlock|mpi-collective-mismatch
#include <mpi.h>
#include <stddef.h>

int main(void) {
  int rank;
  MPI_Group all, pair;
  MPI_Comm part;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Group_excl(all, 1, (int[]){2}, &pair);
  if (rank < 2) {
    MPI_Comm_create_group(MPI_COMM_WORLD, pair, 0, &part);
    MPI_Comm_free(&part);
    MPI_Comm_create_group(MPI_COMM_WORLD, all, 0, &part); // <- here
  }
  MPI_Finalize();
}
