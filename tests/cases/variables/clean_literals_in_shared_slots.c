// check: ranks=2 flags=-O2,-pthread expect=clean
// GCC gives each compound literal the slot of a variable that only another branch uses.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

static void *work(void *argument) { return argument; }

__attribute__((noinline)) static void in_else_branch(int rank) {
  pthread_t thread;
  if (rank == 0) {
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
  } else {
    MPI_Send(&(int){1}, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
}

__attribute__((noinline)) static void after_return(int rank) {
  double value;
  if (rank == 0) {
    sscanf("1.5", "%lf", &value); // NOLINT(cert-err34-c)
    return;
  }
  {
    const int *pair = (int[]){rank, rank};
    MPI_Send(pair, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
}

int main(int argc, char **argv) {
  int rank, received[2];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  in_else_branch(rank);
  after_return(rank);
  for (int i = 0; i < 2 && rank == 0; i++) MPI_Recv(received, 2, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
