// check: ranks=3 flags=-O0 expect=mpi-deadlock
// In each of these a rank comes later than the others are held, so the deadlock is proved after the fact.
#include <mpi.h>
#include <unistd.h>

#define ALL MPI_COMM_WORLD
static int rank, left, right, out, in;

static void be_late(int who) {
  if (rank == who) usleep(600000);
}
static void receive(int source, int tag) { MPI_Recv(&in, 1, MPI_INT, source, tag, ALL, MPI_STATUS_IGNORE); }

static void ring(void) {
  be_late(1);
  for (int round = 0; round < 3000; round++) {
    MPI_Send(&out, 1, MPI_INT, right, 0, ALL); // <- here: "hidden by buffering"
    receive(left, 0);
  }
}

static void late_between_send_and_receive(void) {
  MPI_Request request;
  if (rank == 2) return;
  be_late(0);
  MPI_Isend(&out, 1, MPI_INT, 1 - rank, 1, ALL, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE); // <- here
  be_late(1);
  receive(1 - rank, 1);
}

static void send_across_barrier(void) {
  be_late(2);
  if (rank == 1) MPI_Send(&out, 1, MPI_INT, 2, 2, ALL); // <- here
  MPI_Barrier(ALL);
  if (rank == 2) receive(1, 2);
}

static void answered_by_synchronous_send(void) {
  be_late(1);
  if (rank == 0) MPI_Send(&out, 1, MPI_INT, 1, 3, ALL); // <- here
  if (rank == 1) MPI_Ssend(&out, 1, MPI_INT, 0, 3, ALL);
  if (rank < 2) receive(1 - rank, 3);
}

static void tags_out_of_order_from_any_worker(void) {
  MPI_Status status;
  be_late(0);
  if (rank) MPI_Send(&out, 1, MPI_INT, 0, 4, ALL); // <- here
  if (rank) MPI_Send(&out, 1, MPI_INT, 0, 5, ALL);
  for (int worker = 1; rank == 0 && worker < 3; worker++) {
    MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 5, ALL, &status);
    receive(status.MPI_SOURCE, 4);
  }
}

static void root_sends_after_broadcast(void) {
  if (rank == 2) usleep(2200000), receive(0, 6);
  MPI_Bcast(&out, 1, MPI_INT, 0, ALL); // <- here
  if (rank == 0) MPI_Send(&out, 1, MPI_INT, 2, 6, ALL);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(ALL, &rank);
  left = (rank + 2) % 3, right = (rank + 1) % 3;
  void (*const parts[])(void) = {ring,
                                 late_between_send_and_receive,
                                 send_across_barrier,
                                 answered_by_synchronous_send,
                                 root_sends_after_broadcast,
                                 tags_out_of_order_from_any_worker};
  for (unsigned i = 0; i < sizeof parts / sizeof *parts; i++) {
    parts[i]();
    MPI_Barrier(ALL);
  }
  MPI_Finalize();
}
