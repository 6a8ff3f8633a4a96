// check: ranks=2 flags=-O1 expect=clean
// Regions come and go far more often than the first log of them has room for, while the origin keeps using them.
#include <mpi.h>

enum { ROWS = 400, ROUNDS = 6 };
static int rows[ROWS][4];

int main(int argc, char **argv) {
  int rank, wrong = 0;
  MPI_Win window;
  MPI_Aint base;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Get_address(rows, &base);
  MPI_Bcast(&base, 1, MPI_AINT, 1, MPI_COMM_WORLD);
  for (int round = 0; round < ROUNDS; round++) {
    for (int i = round % 2; rank == 1 && i < ROWS; i += 2) MPI_Win_attach(window, rows[i], sizeof rows[i]);
    MPI_Win_fence(0, window);
    for (int i = round % 2; rank == 0 && i < ROWS; i += 50)
      MPI_Put(&round, 1, MPI_INT, 1, base + i * (MPI_Aint)sizeof *rows, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    wrong |= rank == 1 && rows[round % 2][0] != round;
    for (int i = round % 2; rank == 1 && i < ROWS; i += 2) MPI_Win_detach(window, rows[i]);
  }
  MPI_Win_free(&window);
  MPI_Finalize();
  return wrong;
}
