// check: ranks=1 flags=-O0 compiler=gcc,clang expect=mpi-buffer-type
// A block from malloc has a type only if the source shows that nothing else can have been stored in it.
#include <mpi.h>
#include <stdlib.h>

static void fill_with_ints(void *block) { ((int *)block)[0] = ((int *)block)[1] = 1; }

static void only_subscripted(void) {
  long *totals = (long *)malloc(2 * sizeof *totals); /* not (int *)totals */
  if (!totals) MPI_Abort(MPI_COMM_WORLD, 1);
  totals[0] = totals[1] = sizeof "a } and totals";
  MPI_Bcast(totals, 2, MPI_INT, 0, MPI_COMM_WORLD); // <- here: mpi-buffer-type "behind totals holds long"
  free(totals);
}

static void cast(void) {
  double *scratch = malloc(2 * sizeof *scratch);
  scratch[1] = 0;
  *(int *)scratch = 1;
  MPI_Bcast(scratch, 1, MPI_INT, 0, MPI_COMM_WORLD);
  free(scratch);
}

static void passed_on(void) {
  double *scratch = malloc(2 * sizeof *scratch);
  scratch[1] = 0;
  for (int round = 0; round < 2; round++) {
    if (round) MPI_Bcast(scratch, 2, MPI_INT, 0, MPI_COMM_WORLD);
    fill_with_ints(&scratch[0]);
  }
  free(scratch);
}

static void from_elsewhere(void *block) {
  double *scratch = block;
  scratch[1] = 0;
  MPI_Bcast(scratch, 2, MPI_INT, 0, MPI_COMM_WORLD);
}

static void only_forwarded(void) {
  double *scratch = calloc(2, sizeof(double));
  MPI_Bcast(scratch, 2, MPI_INT, 0, MPI_COMM_WORLD);
  free(scratch);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  only_subscripted();
  cast();
  passed_on();
  void *block = calloc(2, sizeof(double));
  from_elsewhere(block);
  free(block);
  only_forwarded();
  MPI_Finalize();
}
