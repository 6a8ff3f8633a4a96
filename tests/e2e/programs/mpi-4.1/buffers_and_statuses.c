// check: ranks=2 flags=-O0 expect=mpi-buffer,uninit-use
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef MPI_BUFFER_AUTOMATIC // only the linter reads this with an older MPI
#define MPI_BUFFER_AUTOMATIC NULL
#endif

enum { COUNT = 1 << 16, ROOM = COUNT * sizeof(int) + MPI_BSEND_OVERHEAD };

static void exchange(MPI_Comm comm, int *cells, int other) {
  MPI_Bsend(cells, COUNT, MPI_INT, other, 0, comm);
  MPI_Recv(cells, COUNT, MPI_INT, other, 0, comm, MPI_STATUS_IGNORE);
}

static void buffers(int other) {
  int size, *cells = calloc(COUNT, sizeof *cells);
  void *space = malloc(ROOM);
  MPI_Comm own;
  MPI_Comm_dup(MPI_COMM_WORLD, &own);
  MPI_Comm_attach_buffer(own, space, ROOM);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int step = 0; step < 20; step++) {
    exchange(own, cells, other);
    exchange(MPI_COMM_WORLD, cells, other);
    MPI_Comm_flush_buffer(own);
    MPI_Buffer_flush();
  }
  MPI_Comm_detach_buffer(own, &space, &size);
  exchange(own, cells, other);
  MPI_Comm_attach_buffer(own, space, ROOM + 1); // <- here: mpi-buffer
  MPI_Comm_detach_buffer(own, &space, &size);
  MPI_Comm_free(&own);
  free(space);
  MPI_Buffer_detach(&space, &size);
  free(cells);
}

static void fields(void) {
  MPI_Status status;
  int source, tag;
  MPI_Status_set_tag(&status, 3);
  MPI_Status_get_tag(&status, &tag);
  MPI_Status_get_source(&status, &source);
  if (tag != 3) abort();
  if (source == 12345) puts("unset"); // <- here: uninit-use
}

int main(void) {
  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  buffers(1 - rank);
  fields();
  MPI_Finalize();
}
