// check: ranks=3 flags=-O0 needs=translator expect=mpi-collective-mismatch,mpi-buffer,uninit-use
// Each call is right for some rounds, and then something changes: in its arguments, or only behind them.
#include <mpi.h>
#include <stdlib.h>

enum { ROUNDS = 4, LAST = ROUNDS - 1 };

int main(int argc, char **argv) {
  int rank, one = 1, sum, all[3];
  void *two = calloc(2, sizeof(int));
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank);

  for (int round = 0; round < ROUNDS; round++) {
    MPI_Datatype type = round == LAST && rank == 2 ? MPI_UINT32_T : MPI_INT32_T;
    MPI_Allreduce(MPI_IN_PLACE, two, 1, type, MPI_SUM, world); // <- here: "different counts or types"
  }

  int *operand = calloc(1, sizeof *operand), *unset = malloc(sizeof *unset);
  for (int round = 0; round < ROUNDS; round++) {
    if (round == LAST) *operand = *unset;
    MPI_Allreduce(operand, &sum, 1, MPI_INT, MPI_SUM, world); // <- here: uninit-use
  }
  free(unset);

  *operand = 1;
  for (int round = 0; round < ROUNDS; round++) {
    if (round == LAST) free(operand);
    MPI_Bcast(operand, 1, MPI_INT, 0, world); // <- here: mpi-buffer "freed"
  }

  // The library gives each of these communicators and datatypes the handle of the one before.
  for (int round = 0; round < 2 * ROUNDS; round++) {
    MPI_Comm part;
    MPI_Comm_split(world, round % 2 && rank == 0, round % 3 ? rank : -rank, &part);
    MPI_Allgather(&one, 1, MPI_INT, all, 1, MPI_INT, part);
    MPI_Comm_free(&part);
  }
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Datatype pair;
    MPI_Type_contiguous(2, round == LAST && rank == 1 ? MPI_FLOAT : MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Bcast(two, 1, pair, 0, world); // <- here: "from rank 0"
    MPI_Type_free(&pair);
  }
  free(two);
  MPI_Finalize();
}
