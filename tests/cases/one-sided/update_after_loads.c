// check: ranks=2 flags=-O2 needs=translator expect=mpi-rma-race,mpi-buffer-in-use
// Loads may pass bytes that are watched only for stores; an instruction that loads and stores them may not.
#include <mpi.h>

int main(int argc, char **argv) {
  static int source, fetched;
  int rank, *cells;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(4 * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
  MPI_Win_fence(0, window);
  MPI_Get(&fetched, 1, MPI_INT, 1 - rank, 1, 1, MPI_INT, window); // <- here: mpi-rma-race
  MPI_Put(&source, 1, MPI_INT, 1 - rank, 2, 1, MPI_INT, window);
  for (int i = 0; i < 100; i++) __asm__ volatile("" : : "r"(*(volatile int *)&cells[1] + *(volatile int *)&source));
  __asm__ volatile("incl %0" : "+m"(cells[1])); // <- here: mpi-rma-race
  __asm__ volatile("incl %0" : "+m"(source));   // <- here: mpi-buffer-in-use
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Finalize();
}
