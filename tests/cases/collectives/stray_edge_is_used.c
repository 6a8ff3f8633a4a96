// check: ranks=2 flags=-O0 expect=mpi-collective-mismatch
// Rank 1 waits for data along an edge that rank 0 does not know. Natively this never ends.
#include <mpi.h>

int main(int argc, char **argv) {
  int rank, got, weight = 1;
  MPI_Comm graph, world = MPI_COMM_WORLD;
  MPI_Info none = MPI_INFO_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank);
  int other = 1 - rank;
  MPI_Dist_graph_create_adjacent(world, 1, &other, &weight, rank, &other, &weight, none, 0, &graph); // <- here
  MPI_Neighbor_allgather(&rank, 1, MPI_INT, &got, 1, MPI_INT, graph);
  MPI_Comm_free(&graph);
  MPI_Finalize();
}
