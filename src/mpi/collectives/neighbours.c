#include "mpi/collectives/neighbours.h"

static int topology_of(const Handle *comm) {
  int topology = MPI_UNDEFINED;
  REAL(MPI_Topo_test)((MPI_Comm)comm->value, &topology);
  return topology;
}

bool has_topology(const Handle *comm) { return topology_of(comm) != MPI_UNDEFINED; }

int neighbour_count(const Handle *comm, Direction direction) {
  MPI_Comm handle = (MPI_Comm)comm->value;
  int topology = topology_of(comm), count = 0, out = 0, weighted;
  if (topology == MPI_CART) {
    REAL(MPI_Cartdim_get)(handle, &count);
    return 2 * count;
  }
  if (topology == MPI_GRAPH) {
    REAL(MPI_Graph_neighbors_count)(handle, comm->rank, &count);
    return count;
  }
  if (topology == MPI_DIST_GRAPH) REAL(MPI_Dist_graph_neighbors_count)(handle, &count, &out, &weighted);
  return direction == NEIGHBOURS_IN ? count : out;
}

static void list_distributed(const Handle *comm, Direction direction, int *ranks) {
  int in = neighbour_count(comm, NEIGHBOURS_IN), out = neighbour_count(comm, NEIGHBOURS_OUT);
  size_t room = (size_t)larger(in, out) + 1;
  int *others = NEW(int, 3 * room), *weights = others + room;
  int *sources = direction == NEIGHBOURS_IN ? ranks : others, *destinations = sources == ranks ? others : ranks;
  REAL(MPI_Dist_graph_neighbors)((MPI_Comm)comm->value, in, sources, weights, out, destinations, weights + room);
  rs_private_free(others);
}

int *neighbour_ranks(const Handle *comm, Direction direction) {
  MPI_Comm handle = (MPI_Comm)comm->value;
  int topology = topology_of(comm), count = neighbour_count(comm, direction);
  int *ranks = NEW(int, (size_t)count + 1);
  if (topology == MPI_CART)
    for (int i = 0; i < count; i += 2) REAL(MPI_Cart_shift)(handle, i / 2, 1, &ranks[i], &ranks[i + 1]);
  else if (topology == MPI_GRAPH) REAL(MPI_Graph_neighbors)(handle, comm->rank, count, ranks);
  else list_distributed(comm, direction, ranks);
  return ranks;
}
