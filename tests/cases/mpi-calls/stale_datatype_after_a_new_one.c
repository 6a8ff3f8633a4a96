// check: ranks=1 flags=-O0 expect=mpi-handle
// Natively the new type gets the freed one's value, and the stale copy passes for it.
#include <mpi.h>
#include <stddef.h>

int main(void) {
  int cells[3] = {0};
  MPI_Datatype pair, triple;
  MPI_Init(NULL, NULL);
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Type_commit(&pair);
  MPI_Datatype copy = pair;
  MPI_Type_free(&pair);
  MPI_Type_contiguous(3, MPI_INT, &triple);
  MPI_Type_commit(&triple);
  MPI_Bcast(cells, 1, triple, 0, MPI_COMM_WORLD);
  MPI_Bcast(cells, 1, copy, 0, MPI_COMM_WORLD); // <- here: "freed"
  MPI_Type_free(&triple);
  MPI_Finalize();
}
