// check: ranks=3 flags=-O2 needs=translator expect=data-race,mpi-rma-race
// Ranks load and store in each other's parts. Each fault stands beside its twin, on cells of its own.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { CELLS = 50000 };
typedef struct {
  int counter, guarded, result, by_put;
  char letters[3], text[24];
  double field[CELLS];
} Part;

static int rank;
static Part *parts;
static MPI_Win window;

static void meet(void) {
  MPI_Win_sync(window);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_sync(window);
}

static double sum_of(const double *field) {
  double sum = 0;
  for (int i = 0; i < CELLS; i++) sum += field[i]; // <- here
  return sum;
}

int main(int argc, char **argv) {
  int unit, value = 1;
  MPI_Aint bytes;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate_shared(sizeof *parts, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &parts, &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &parts);
  MPI_Win_lock_all(0, window);
  memset(&parts[rank], 0, sizeof *parts);
  meet();

  if (rank) parts[0].counter++; // <- here: data-race "rank 0's part"
  parts[0].letters[rank] = 'a';
  meet();

  if (rank == 1) parts[2].result = 7; // <- here
  MPI_Win_sync(window);
  if (rank == 2) printf("%d\n", parts[2].result); // <- here
  meet();
  printf("%d\n", parts[2].result);

  // Only the last cell of a long sweep is another rank's.
  for (int i = 0; i < CELLS; i++) parts[rank].field[i] = i;
  meet();
  double sum = sum_of(parts[(rank + 1) % 3].field);
  if (rank == 0) parts[2].field[CELLS - 1] = sum; // <- here
  meet();

  if (rank == 0) MPI_Send("message", 8, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  if (rank == 1)
    MPI_Recv(parts[0].text, 8, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // <- here: data-race "MPI_Recv"
  if (rank == 2) puts(parts[0].text);
  meet();

  if (rank == 1) MPI_Put(&value, 1, MPI_INT, 0, 3 * sizeof(int), 1, MPI_INT, window); // <- here: mpi-rma-race
  if (rank == 2) printf("%d\n", parts[0].by_put);
  MPI_Win_unlock_all(window);

  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  parts[1].guarded++;
  MPI_Win_unlock(0, window);
  MPI_Win_free(&window);
  MPI_Finalize();
}
