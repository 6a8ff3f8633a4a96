// check: ranks=2 flags=-O2 expect=clean
// Code that is built once for several MPIs asks through weak references what this one has.
#include <mpi.h>
#include <stdlib.h>

// Their prototypes do not matter, and mpi.h may have its own.
extern void comm_size(void) __asm__("PMPI_Comm_size") __attribute__((weak));
extern void buffer_flush(void) __asm__("MPI_Buffer_flush") __attribute__((weak)); // MPI 4.1
static void (*volatile in_a_table)(void) = buffer_flush;

int main(int argc, char **argv) {
  int has_flush = buffer_flush != NULL, version, subversion;
  MPI_Init(&argc, &argv);
  MPI_Get_version(&version, &subversion);
  if (!comm_size || has_flush != (version * 10 + subversion >= 41) || has_flush != (in_a_table != NULL)) abort();
  MPI_Finalize();
}
