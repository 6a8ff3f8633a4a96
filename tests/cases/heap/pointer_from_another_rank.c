// check: ranks=2 flags=-O0 expect=invalid-read
// Both ranks allocate alike, so the pointer would be valid on either if their heaps lay at one address.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  struct {
    int count;
    double *values;
  } table = {4, calloc(4, sizeof(double))};
  MPI_Init(&argc, &argv);
  MPI_Bcast(&table, sizeof table, MPI_BYTE, 0, MPI_COMM_WORLD);
  double first = table.values[0]; // <- here
  free(table.values);
  MPI_Finalize();
  return first != 0;
}
