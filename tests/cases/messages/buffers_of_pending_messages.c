// check: ranks=2 flags=-O0 needs=translator expect=mpi-buffer-in-use,uninit-use
// A buffer belongs to its operation from each start to the completion, and undefined bytes arrive undefined.
#include <mpi.h>
#include <stdlib.h>

static volatile int sink;

static void ownership(int peer) {
  int out = 1, in = 0, done;
  MPI_Request requests[2];
  MPI_Recv_init(&in, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Send_init(&out, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[1]);
  for (int round = 0; round < 3; round++) {
    out = in + 1;
    MPI_Startall(2, requests);
    sink = out;
    if (round == 1) sink = in; // <- here: mpi-buffer-in-use
    if (round == 2) out = 0;   // <- here: mpi-buffer-in-use
    do MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    while (!done);
  }
  for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
}

static void definedness(int rank) {
  enum { COUNT = 40000 }; // their undefined bits take many packets
  int *values = malloc((COUNT + 1) * sizeof *values);
  MPI_Request request;
  if (rank == 0) {
    for (int i = 0; i < COUNT; i += 2) values[i] = i;
    MPI_Isend(values, COUNT, MPI_INT, 1, 1, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    for (int i = 0; i <= COUNT; i++) values[i] = -1;
    MPI_Irecv(values, COUNT + 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (values[COUNT - 2] != COUNT - 2 || values[COUNT] != -1) abort();
    if (values[COUNT - 1] == 7) sink = 0; // <- here: uninit-use
  }
  free(values);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ownership(1 - rank);
  definedness(rank);
  MPI_Finalize();
}
