// check: ranks=3 flags=-O0 expect=clean
// Every shape of collective, into fresh memory, with results that show each received byte to be right and defined.
#include <mpi.h>
#include <stdlib.h>
#if defined OPEN_MPI && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

enum { RANKS = 3 };
static int rank, wrong, pool_used;
static int *pool;

static int *fresh(void) { return pool + 8 * pool_used++; }
static void expect(int actual, int expected) {
  if (actual != expected) wrong++;
}

static void rooted(MPI_Comm comm) {
  int counts[RANKS] = {1, 0, 2}, places[RANKS] = {4, 4, 0}, mine[2] = {rank, rank}, *all = fresh(), *share = fresh();
  MPI_Gatherv(mine, counts[rank], MPI_INT, all, counts, places, MPI_INT, 1, comm);
  if (rank == 1) expect(all[4] + all[0] + all[1], 4);
  MPI_Scatterv(all, counts, places, MPI_INT, share, counts[rank], MPI_INT, 1, comm);
  for (int i = 0; i < counts[rank]; i++) expect(share[i], rank);

  // One pair matches two ints, and packed bytes match anything.
  MPI_Datatype pair;
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Type_commit(&pair);
  MPI_Bcast(mine, rank ? 2 : 1, rank ? MPI_INT : pair, 0, comm);
  MPI_Bcast(mine, rank ? 2 : (int)sizeof mine, rank ? MPI_INT : MPI_PACKED, 0, comm);
  expect(mine[1], 0);
  MPI_Type_free(&pair);
}

static void all_to_all(MPI_Comm comm) {
  int out[RANKS] = {rank, rank + 10, rank + 20}, *in = fresh(), ones[RANKS] = {1, 1, 1}, reversed[RANKS] = {2, 1, 0};
  MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm);
  expect(in[2], 10 * rank + 2);
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in, ones, reversed, MPI_INT, comm);
  expect(in[2 - rank], 10 * rank + 2 - rank);

  int bytes[RANKS] = {0, sizeof(int), 2 * sizeof(int)};
  MPI_Datatype types[RANKS] = {MPI_INT, MPI_INT, MPI_INT};
  MPI_Request request;
  in = fresh();
  MPI_Ialltoallw(out, ones, bytes, types, in, ones, bytes, types, comm, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  expect(in[1], 10 * rank + 1);
}

static void reductions(MPI_Comm comm) {
  int values[4] = {1, 2, 3, 4}, shares[RANKS] = {1, 2, 1}, *result = fresh();
  MPI_Exscan(values, result, 1, MPI_INT, MPI_SUM, comm);
  if (rank) expect(*result, rank);
  MPI_Scan(values, result = fresh(), 1, MPI_INT, MPI_SUM, comm);
  expect(*result, rank + 1);
  MPI_Reduce_scatter_block(values, result = fresh(), 1, MPI_INT, MPI_MAX, comm);
  expect(*result, rank + 1);
  MPI_Reduce_scatter(MPI_IN_PLACE, values, shares, MPI_INT, MPI_SUM, comm);
  expect(values[0], rank == 2 ? 12 : 3 * (rank + 1));

  // Neither kind of padding is an operand.
  struct {
    long double value;
    int rank;
  } own, best;
  own.value = rank;
  own.rank = rank;
  MPI_Allreduce(&own, &best, 1, MPI_LONG_DOUBLE_INT, MPI_MAXLOC, comm);
  expect(best.rank, 2);

  MPI_Request request;
  MPI_Allreduce_init(values, result = fresh(), 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
  for (int step = 0; step < 2; step++) {
    values[0] = step;
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(*result, RANKS * step);
  }
  MPI_Request_free(&request);
}

static void between_groups(MPI_Comm comm) {
  MPI_Comm own, inter;
  int is_alone = rank == 1, root = is_alone ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, *got = fresh(), *all = fresh();
  MPI_Comm_split(comm, is_alone, rank, &own);
  MPI_Intercomm_create(own, 0, comm, is_alone ? 0 : 1, 7, &inter);
  MPI_Reduce(&rank, got, 1, MPI_INT, MPI_SUM, root, inter);
  if (rank == 2) expect(*got, 1);
  MPI_Allgather(&rank, 1, MPI_INT, all, 1, MPI_INT, inter);
  expect(all[is_alone], is_alone ? 2 : 1);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&own);
}

static void neighbours(MPI_Comm comm) {
  MPI_Comm line;
  int size = RANKS, periodic = 0, *sides = fresh();
  MPI_Cart_create(comm, 1, &size, &periodic, 0, &line);
  MPI_Neighbor_allgather(&rank, 1, MPI_INT, sides, 1, MPI_INT, line);
  if (rank > 0) expect(sides[0], rank - 1);
  if (rank < RANKS - 1) expect(sides[1], rank + 1);
  MPI_Comm_free(&line);
}

// Nonblocking collectives let other traffic pass, and may be started on two communicators in either order.
static void overlapping(MPI_Comm comm) {
  MPI_Comm comms[2] = {comm};
  MPI_Request requests[2];
  int token = 0;
  MPI_Comm_dup(comm, &comms[1]);
  if (rank == 1) MPI_Recv(&token, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; i++) MPI_Ibarrier(comms[(i + rank) % 2], &requests[i]);
  if (rank == 0) MPI_Send(&token, 1, MPI_INT, 1, 0, comm);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Comm_free(&comms[1]);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  pool = malloc(1024 * sizeof *pool);
  rooted(MPI_COMM_WORLD);
  all_to_all(MPI_COMM_WORLD);
  reductions(MPI_COMM_WORLD);
  between_groups(MPI_COMM_WORLD);
  neighbours(MPI_COMM_WORLD);
  overlapping(MPI_COMM_WORLD);
  free(pool);
  MPI_Finalize();
  return wrong != 0;
}
