// check: ranks=2 flags=-O1 needs=translator expect=invalid-float
// A window holds no tags. Rank 0 makes the NaN, and only rank 1 prints it. The argument picks the way, since NaNs that
// are told by their bits cannot be told from each other.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static volatile double zero;
static volatile size_t two = 2;

int main(int argc, char **argv) {
  const char *way = argc > 1 ? argv[1] : "put";
  int rank;
  double cells[2] = {NAN, 1}, seen[2] = {NAN, 2}, made[2] = {NAN, 3}, *memory = cells;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) made[1] = zero / zero; // <- here: invalid-float "on rank 0, 0 / 0"
  if (!strcmp(way, "before")) memcpy(cells, made, two * sizeof *cells);
  if (strcmp(way, "shared")) MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  else MPI_Win_allocate_shared(rank ? 0 : sizeof cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);

  if (rank == 0 && !strcmp(way, "copied")) memcpy(memory, made, two * sizeof *cells);
  if (rank == 0 && (!strcmp(way, "stored") || !strcmp(way, "shared"))) memory[0] = NAN, memory[1] = made[1];
  MPI_Win_fence(0, window);
  if (!strcmp(way, "put")) {
    if (rank == 0) MPI_Put(made, 2, MPI_DOUBLE, 1, 0, 2, MPI_DOUBLE, window);
  } else if (!strcmp(way, "shared")) {
    MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, &memory);
  } else {
    if (rank == 1) MPI_Get(seen, 2, MPI_DOUBLE, 0, 0, 2, MPI_DOUBLE, window);
    memory = seen;
  }
  MPI_Win_fence(0, window);
  if (rank == 1) printf("a fill value: %g\n", memory[0]);
  if (rank == 1) printf("%g\n", memory[1]); // <- here
  MPI_Win_free(&window);
  MPI_Finalize();
}
