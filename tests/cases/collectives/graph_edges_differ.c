// check: ranks=3 flags=-O0 expect=mpi-collective-mismatch
#include <mpi.h>
#include <stddef.h>

int main(void) {
  int rank, one = 1;
  MPI_Comm all = MPI_COMM_WORLD, ring;
  MPI_Info none = MPI_INFO_NULL;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(all, &rank);
  int left = (rank + 2) % 3, right = (rank + 1) % 3;
  MPI_Dist_graph_create_adjacent(all, 1, &left, &one, 1, &right, &one, none, 0, &ring);
  MPI_Comm_free(&ring);
  MPI_Dist_graph_create_adjacent(all, 1, &right, &one, 1, &right, &one, none, 0, &ring); // <- here: "graphs"
  MPI_Comm_free(&ring);
  MPI_Finalize();
}
