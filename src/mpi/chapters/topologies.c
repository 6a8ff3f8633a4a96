#include "mpi/chapters/topologies.h"
#include "mpi/chapters/communicators.h"
#include "mpi/chapters/elements.h"
#include <limits.h>

static bool is_grid(const Call *call) {
  int topology = MPI_UNDEFINED;
  REAL(MPI_Topo_test)(ARG_AS(MPI_Comm, call, ARG_comm), &topology);
  return topology == MPI_CART;
}

int grid_dimensions(const Call *call) {
  int dimensions = 0;
  if (is_grid(call)) REAL(MPI_Cartdim_get)(ARG_AS(MPI_Comm, call, ARG_comm), &dimensions);
  return dimensions;
}

Word sum_of(const int *counts, int length) {
  Word sum = 0;
  for (int i = 0; i < length; i++) sum += counts[i];
  return sum;
}

void require_grid(Call *call) {
  if (!is_grid(call)) reject_communicator(call, "has no Cartesian topology");
}

void check_grid(Call *call) {
  Word nodes = 1;
  for (Word d = 0; d < arg(call, ARG_ndims); d++) {
    Word length = arg_element(call, ARG_dims, d);
    if (length <= 0) {
      reject_element(call, ARG_dims, d, "must be positive");
      return;
    }
    nodes = smaller(nodes, INT_MAX) * length;
  }
  if (nodes > call->scope->size) RAISE_RECOVERABLE(call, GRID_MISFITS, .numbers = {nodes, call->scope->size});
}

void check_coordinates(Call *call) {
  int dimensions = grid_dimensions(call);
  if (!dimensions) return;
  int *lengths = NEW(int, 3 * (size_t)dimensions), *periodic = lengths + dimensions, *own = periodic + dimensions;
  REAL(MPI_Cart_get)(ARG_AS(MPI_Comm, call, ARG_comm), dimensions, lengths, periodic, own);
  for (int d = 0; d < dimensions && !call->rejected; d++) {
    Word at = arg_element(call, ARG_coords, d);
    if (!periodic[d] && (at < 0 || at >= lengths[d]))
      reject_element(call, ARG_coords, d, "lies outside a dimension that is not periodic");
  }
  rs_private_free(lengths);
}

void check_direction(Call *call) {
  Word direction = arg(call, ARG_direction);
  if (direction >= grid_dimensions(call))
    RAISE_RECOVERABLE(call, INVALID_VALUE, .numbers = {direction},
                      .texts = {[1] = "direction", "is no dimension of the grid; they count from 0"});
}

void check_graph(Call *call) {
  Word nodes = arg(call, ARG_nnodes), edges = 0;
  if (nodes > call->scope->size)
    RAISE_RECOVERABLE(call, INVALID_VALUE, .numbers = {nodes},
                      .texts = {[1] = "nnodes", "is more than there are ranks"});
  for (Word i = 0; i < nodes && !call->rejected; i++) {
    Word so_far = arg_element(call, ARG_index, i);
    if (so_far < edges) reject_element(call, ARG_index, i, "is less than the one before; they are running totals");
    edges = so_far;
  }
  check_ranks_below(call, ARG_edges, edges, nodes);
}

void check_distributed_graph(Call *call) {
  bool adjacent = has_arg(call, ARG_indegree);
  Word sources = arg(call, adjacent ? ARG_indegree : ARG_n);
  Word destinations = adjacent ? arg(call, ARG_outdegree) : sum_of(arg_pointer(call, ARG_degrees), (int)sources);
  check_ranks_below(call, ARG_sources, sources, call->scope->size);
  check_ranks_below(call, ARG_destinations, destinations, call->scope->size);
}

// Open MPI takes the edges from any source under tags -50 and -51. Its nonblocking collectives, which also serve to
// make communicators, count down through the same tags from -27, and a call that meets those two can hang. The
// checker's own duplicate of the world changes which call that is, so the count is first moved past them.
int create_distributed_graph(Call *call) {
#ifdef OPEN_MPI
  MPI_Request barriers[32];
  int count = 0;
  while (count < (int)COUNT_OF(barriers) &&
         REAL(MPI_Ibarrier)(ARG_AS(MPI_Comm, call, ARG_comm), &barriers[count]) == MPI_SUCCESS)
    count++;
  REAL(MPI_Waitall)(count, barriers, MPI_STATUSES_IGNORE);
#endif
  return call_real(call);
}
