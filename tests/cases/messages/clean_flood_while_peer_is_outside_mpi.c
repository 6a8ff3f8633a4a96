// check: ranks=2 flags=-O2 needs=real-pages expect=clean
// Each rank in turn stays out of MPI until the other has done its part, which natively needs no help from it.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MESSAGES = 30000, RECORDS = 100 };
struct record {
  double mass;
  char kind;
};

static void signal_peer(const char *name) { fclose(fopen(name, "w")); }
static void await_peer(const char *name) {
  while (unlink(name) != 0) usleep(1000);
}

int main(int argc, char **argv) {
  int rank, *values = calloc(MESSAGES, sizeof *values);
  MPI_Request *requests = malloc(MESSAGES * sizeof(MPI_Request));
  struct record *records = malloc(RECORDS * sizeof *records);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    for (int i = 0; i < MESSAGES; i++) {
      values[i] = i;
      MPI_Isend(&values[i], 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[i]);
    }
    signal_peer("all-sent");
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < RECORDS; i++) records[i].mass = i, records[i].kind = 'p';
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Isend(records, RECORDS * sizeof *records, MPI_BYTE, 1, 1, MPI_COMM_WORLD, requests);
    await_peer("records-received");
    MPI_Wait(requests, MPI_STATUS_IGNORE);
  } else {
    await_peer("all-sent");
    for (int i = 0; i < MESSAGES; i++) MPI_Recv(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Recv(records, RECORDS * sizeof *records, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    signal_peer("records-received");
  }
  int is_right = values[MESSAGES - 1] == MESSAGES - 1 && records[RECORDS - 1].kind == 'p';
  free(values);
  free(requests);
  free(records);
  MPI_Finalize();
  return !is_right;
}
