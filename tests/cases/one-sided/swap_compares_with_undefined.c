// check: ranks=1 flags=-O0,-w needs=translator expect=uninit-use
// The value that a swap compares with decides whether it stores. The value that it stores is only copied.
#include <mpi.h>

int main(int argc, char **argv) {
  int *cell, zero = 0, unset, result;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  *cell = 1;
  MPI_Win_lock_all(0, window);
  MPI_Compare_and_swap(&unset, &zero, &result, MPI_INT, 0, 0, window);
  MPI_Win_flush(0, window);
  MPI_Compare_and_swap(&zero, &unset, &result, MPI_INT, 0, 0, window); // <- here: uninit-use "compare_addr"
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Finalize();
}
