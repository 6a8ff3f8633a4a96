// check: ranks=3 flags=-O0 expect=mpi-collective-mismatch
// Ranks may pass groups that have no member in common, but not groups that overlap.
#include <mpi.h>
#include <stddef.h>

int main(void) {
  int rank;
  MPI_Group all, group;
  MPI_Comm part;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Group_incl(all, rank == 2 ? 1 : 2, rank == 2 ? (int[]){2} : (int[]){0, 1}, &group);
  MPI_Comm_create(MPI_COMM_WORLD, group, &part);
  MPI_Comm_free(&part);
  MPI_Group_free(&group);
  MPI_Group_incl(all, 2, (int[]){rank, (rank + 1) % 3}, &group);
  MPI_Comm_create(MPI_COMM_WORLD, group, &part); // <- here: "different groups"
  MPI_Finalize();
}
