// check: ranks=2 flags=-O0 needs=translator expect=invalid-read,invalid-write,mpi-rma-sync
#include <mpi.h>
#include <stddef.h>

enum { CELLS = 10 };

int main(void) {
  int *cells, unit, attached, other;
  MPI_Aint size;
  MPI_Win window;
  MPI_Init(NULL, NULL);
  MPI_Win_allocate(CELLS * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
  cells[CELLS - 1] = 1;
  other = cells[CELLS]; // <- here: invalid-read
  MPI_Win_free(&window);

  // The parts of a shared window follow each other.
  MPI_Win_allocate_shared(CELLS * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
  MPI_Win_shared_query(window, 0, &size, &unit, &cells);
  other = cells[2 * CELLS - 1];
  cells[2 * CELLS] = 0; // <- here: invalid-write
  MPI_Win_free(&window);

  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_attach(window, &attached, 0);
  MPI_Win_detach(window, &other); // <- here: "not attached"
  MPI_Win_free(&window);
  MPI_Finalize();
}
