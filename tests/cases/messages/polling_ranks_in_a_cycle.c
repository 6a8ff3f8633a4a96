// check: ranks=4 flags=-O0 needs=translator expect=mpi-deadlock
// Three ranks poll, each in its own way, and one blocks. Each sends only after it has received.
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#define ALL MPI_COMM_WORLD

static int all_are_done(MPI_Request *requests, int count) {
  int all = 1;
  for (int i = 0, done; i < count; i++) {
    MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE); // <- here: "no other way out"
    all &= done;
  }
  return all;
}

int main(int argc, char **argv) {
  int rank, in[3], done = 0;
  MPI_Request requests[3];
  MPI_Message message;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(ALL, &rank);
  int left = (rank + 3) % 4, right = (rank + 1) % 4;
  MPI_Irecv(&in[0], 1, MPI_INT, left, 0, ALL, &requests[0]);
  MPI_Send(&rank, 1, MPI_INT, right, 0, ALL);
  if (rank < 2) MPI_Irecv(&in[1], 1, MPI_INT, left, 1, ALL, &requests[1]);
  if (rank < 2) MPI_Irecv(&in[2], 1, MPI_INT, left, 2, ALL, &requests[2]);
  while (rank == 0 && !all_are_done(requests, 3)) usleep(1000);
  while (rank == 1 && !done) {
    MPI_Status statuses[3];
    MPI_Testall(3, requests, &done, statuses); // <- here
    sched_yield();
  }
  while (rank == 2 && !done) MPI_Improbe(MPI_ANY_SOURCE, 1, ALL, &done, &message, MPI_STATUS_IGNORE); // <- here
  if (rank == 3) MPI_Recv(&in[1], 1, MPI_INT, left, 1, ALL, MPI_STATUS_IGNORE);                       // <- here
  MPI_Send(&rank, 1, MPI_INT, right, 1, ALL);
  MPI_Finalize();
}
