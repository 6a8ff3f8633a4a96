// check: ranks=4 flags=-O0 needs=translator expect=uninit-use
// Undefined elements arrive undefined, at their own place and no other, and cannot be reduced.
#include <mpi.h>
#include <stdlib.h>

enum { RANKS = 4 };
static int large;

struct reading {
  char unit;
  double value;
};

static void add_readings(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)type;
  for (int i = 0; i < *count; i++) ((struct reading *)inout)[i].value += ((struct reading *)in)[i].value;
}

static void reduce_padded(MPI_Comm comm) {
  struct reading own, total;
  MPI_Datatype bytes;
  MPI_Op add;
  own.unit = 'K';
  own.value = 1;
  MPI_Type_contiguous(sizeof own, MPI_BYTE, &bytes);
  MPI_Type_commit(&bytes);
  MPI_Op_create(add_readings, 1, &add);
  MPI_Allreduce(&own, &total, 1, bytes, add, comm);
  if (total.value != RANKS) abort();
  MPI_Op_free(&add);
  MPI_Type_free(&bytes);
}

int main(int argc, char **argv) {
  int rank, all[RANKS], *pair = malloc(2 * sizeof *pair), *row = malloc(RANKS * sizeof *row);
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(comm, &rank);

  pair[0] = 1;
  if (rank != 1) pair[1] = 1;
  MPI_Bcast(pair, 2, MPI_INT, 1, comm);
  if (pair[0] > 9) large++;
  if (rank == 0 && pair[1] > 9) large++; // <- here

  for (int i = 0; i < RANKS; i++)
    if (rank != 2 || i != 3) row[i] = i;
  MPI_Ialltoall(row, 1, MPI_INT, all, 1, MPI_INT, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (all[1] > 9 || (rank != 3 && all[2] > 9)) large++;
  if (rank == 3 && all[2] > 9) large++; // <- here

  all[rank] = row[3];
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, all, 1, MPI_INT, comm);
  if (all[3] > 9) large++;
  if (rank == 1 && all[2] > 9) large++; // <- here

  MPI_Allreduce(row, all, 3, MPI_INT, MPI_SUM, comm);
  MPI_Allreduce(row, all, 4, MPI_INT, MPI_SUM, comm); // <- here: "in a reduction"
  if (all[3] > 9) large++;
  reduce_padded(comm);
  free(pair);
  free(row);
  MPI_Finalize();
}
