// check: ranks=3 flags=-O0 expect=clean
// A late rank takes messages in an order that only buffering allows, but would take another order without it.
#include <mpi.h>
#include <unistd.h>

#define ALL MPI_COMM_WORLD
static int rank, out, in;

static void send(int to, int tag) { MPI_Send(&out, 1, MPI_INT, to, tag, ALL); }
static void receive(int source, int tag) { MPI_Recv(&in, 1, MPI_INT, source, tag, ALL, MPI_STATUS_IGNORE); }

static void probe_decides(void) {
  int found = 0;
  if (rank == 0) send(1, 0), send(1, 1);
  if (rank != 1) return;
  for (int i = 0; i < 100 && !found; i++) MPI_Iprobe(0, 1, ALL, &found, MPI_STATUS_IGNORE);
  receive(0, found);
  receive(0, !found);
}

static void wait_for_any(void) {
  int values[2], index;
  MPI_Request requests[2];
  if (rank == 0) send(1, 2), send(1, 3);
  if (rank == 2) usleep(900000), send(1, 4);
  if (rank != 1) return;
  MPI_Irecv(&values[0], 1, MPI_INT, 0, 3, ALL, &requests[0]);
  MPI_Irecv(&values[1], 1, MPI_INT, 2, 4, ALL, &requests[1]);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  receive(0, 2);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void wildcard_has_another_sender(void) {
  if (rank == 0) send(1, 5), send(1, 6);
  if (rank == 2) usleep(900000), send(1, 6);
  if (rank == 1) receive(MPI_ANY_SOURCE, 6), receive(0, 5), receive(MPI_ANY_SOURCE, 6);
}

static void stream_through_all(void) {
  for (int i = 0; i < 10000; i++) {
    if (rank != 0) receive(rank == 1 ? 2 : 0, 7);
    if (rank != 1) send(rank == 0 ? 2 : 1, 7);
    if (i % 100 == 0) MPI_Bcast(&in, 1, MPI_INT, 0, ALL);
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(ALL, &rank);
  void (*const parts[])(void) = {probe_decides, wait_for_any, wildcard_has_another_sender, stream_through_all};
  for (unsigned i = 0; i < sizeof parts / sizeof *parts; i++) {
    if (rank == 1) usleep(700000);
    parts[i]();
    MPI_Barrier(ALL);
  }
  MPI_Finalize();
}
