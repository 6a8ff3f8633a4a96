// check: ranks=2 flags=-O1,-pthread needs=hardware expect=mpi-deadlock
// Threads exchange messages in parallel and wait for one that sleeps. Only when all of them receive, while the main
// thread joins them, is there a deadlock.
#include <assert.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 200, LATE_TAG = THREADS, NEVER_TAG };
static int peer;

static void *work(void *argument) {
  int number = (int)(intptr_t)argument, in;
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Request requests[2];
    MPI_Irecv(&in, 1, MPI_INT, round % 2 ? peer : MPI_ANY_SOURCE, number, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&round, 1, MPI_INT, peer, number, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    assert(in == round);
  }
  if (number == 0) {
    usleep(300000);
    for (int i = 1; i < THREADS; i++) MPI_Ssend(&number, 1, MPI_INT, peer, LATE_TAG, MPI_COMM_WORLD);
  } else {
    MPI_Recv(&in, 1, MPI_INT, peer, LATE_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Recv(&in, 1, MPI_INT, peer, NEVER_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // <- here
  return NULL;
}

int main(int argc, char **argv) {
  int provided, rank;
  pthread_t threads[THREADS];
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  peer = 1 - rank;
  for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  MPI_Finalize();
}
