// check: ranks=1 flags=-O0,-w needs=translator expect=uninit-use
// Undefined values reach MPI arguments, and pass through packing to a branch.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// Its value is 0, so that the call is valid, but nothing defined it.
static int *undefined_zero(void) {
  int *fresh = malloc(2 * sizeof *fresh);
  fresh[0] = 0;
  fresh[1] -= *(volatile int *)&fresh[1];
  return fresh;
}

int main(int argc, char **argv) {
  int *pair = undefined_zero(), *copy = malloc(2 * sizeof *copy), position = 0;
  char packed[64];
  MPI_Datatype type;
  MPI_Init(&argc, &argv);
  MPI_Send(pair, 2, MPI_INT, MPI_PROC_NULL, pair[0], MPI_COMM_SELF);
  MPI_Send(pair, 2, MPI_INT, MPI_PROC_NULL, pair[1], MPI_COMM_SELF);                              // <- here: "as tag"
  MPI_Sendrecv(0, 0, MPI_INT, 0, 0, 0, 0, MPI_INT, 0, pair[1], MPI_COMM_SELF, MPI_STATUS_IGNORE); // <- here: "recvtag"
  MPI_Type_create_indexed_block(2, 1, pair, MPI_INT, &type); // <- here: "byte 4 of displacements"
  MPI_Type_free(&type);
  MPI_Pack(pair, 2, MPI_INT, packed, sizeof packed, &position, MPI_COMM_SELF);
  position = 0;
  MPI_Unpack(packed, sizeof packed, &position, copy, 2, MPI_INT, MPI_COMM_SELF);
  if (copy[0]) puts("first");
  if (copy[1]) puts("second"); // <- here
  MPI_Finalize();
  free(pair);
  free(copy);
}
