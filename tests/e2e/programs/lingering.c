// Rank 0 computes and leaks, rank 1 sleeps, and the others wait for them, until the file "stop" exists.
#include <errno.h>
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile history;
static volatile double sum;

static void remember(void) {
  void **entry = malloc(40000); // grows
  *entry = history;
  history = entry;
}

static void compute(void) {
  for (double next = 0; access("stop", F_OK);) {
    void *volatile scratch = malloc(1 << 20); // does not grow
    for (int i = 0; i < 2000000; i++) sum = sum + i;
    free(scratch);
    if (MPI_Wtime() > next) remember(), next = MPI_Wtime() + 0.02;
  }
}

// A call that a signal had cut short would show.
static void doze(void) {
  while (access("stop", F_OK))
    if (poll(NULL, 0, 300) || usleep(10)) exit(errno);
}

int main(int argc, char **argv) {
  int rank, value = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char *volatile block = malloc(1);
  free(block + (rank == 1));
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) compute(), MPI_Send(&value, 1, MPI_INT, 2, 7, MPI_COMM_WORLD);
  if (rank == 1) doze(), free(block);
  if (rank == 2) MPI_Recv(&value, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
