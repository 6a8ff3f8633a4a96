// check: ranks=3 flags=-O2 needs=translator expect=invalid-float
// More NaNs than can be followed: harmless ones in every step, then one that fills a field on every rank.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 4000, STEPS = 250 };
static double mass[CELLS], volume[CELLS], density[CELLS], heat[CELLS + 2], next[CELLS + 2];

static void densities(void) {
  for (int i = 0; i < CELLS; i++) {
    double quotient = mass[i] / volume[i];
    density[i] = isfinite(quotient) ? quotient : NAN;
  }
}

static void diffuse(int rank, int ranks) {
  MPI_Sendrecv(&heat[CELLS], 1, MPI_DOUBLE, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL, 0, &heat[0], 1, MPI_DOUBLE,
               rank ? rank - 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 1; i <= CELLS; i++) next[i] = (next[i - 1] + heat[i - 1] + (heat[i] < 9 ? heat[i] : 9)) / 3;
  for (int i = 1; i <= CELLS; i++) heat[i] = next[i];
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int step = 0; step < STEPS; step++) densities();
  printf("%g\n", density[0]);
  double gathered[3], rare = log(argc + 0.5 - rank); // <- here: invalid-float "on rank 2, log(-0.5)"
  MPI_Gather(&rare, 1, MPI_DOUBLE, gathered, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%g\n", gathered[2]);

  heat[1] = sqrt(rank - 0.25); // <- here: invalid-float "on rank 0, sqrt(-0.25)"
  for (int step = 0; step < STEPS; step++) diffuse(rank, ranks);
  if (rank == ranks - 1) printf("%g\n", heat[CELLS]);
  MPI_Finalize();
}
