// check: ranks=2 expect=clean
// A long list completes in parts. Statuses, and null and inactive entries, stay as they are natively.
#include <assert.h>
#include <mpi.h>
#include <unistd.h>

enum { COUNT = 100, NULL_AT = 5, INACTIVE_AT = 20, PERSISTENT_AT = 33 };

static void receive(int *values) {
  MPI_Request requests[COUNT];
  MPI_Status statuses[COUNT];
  for (int i = 0; i < COUNT; i++) {
    if (i == NULL_AT) requests[i] = MPI_REQUEST_NULL;
    else if (i == INACTIVE_AT || i == PERSISTENT_AT)
      MPI_Recv_init(&values[i], 1, MPI_INT, 1, i, MPI_COMM_WORLD, &requests[i]);
    else MPI_Irecv(&values[i], 1, MPI_INT, i % 7 ? 1 : MPI_ANY_SOURCE, i, MPI_COMM_WORLD, &requests[i]);
  }
  MPI_Start(&requests[PERSISTENT_AT]);
  MPI_Waitall(COUNT, requests, statuses);
  for (int i = 0; i < COUNT; i++) {
    int has_message = i != NULL_AT && i != INACTIVE_AT, is_kept = i == INACTIVE_AT || i == PERSISTENT_AT;
    assert(statuses[i].MPI_TAG == (has_message ? i : MPI_ANY_TAG));
    assert(!has_message || values[i] == i);
    assert((requests[i] != MPI_REQUEST_NULL) == is_kept);
    if (is_kept) MPI_Request_free(&requests[i]);
  }
}

int main(int argc, char **argv) {
  int rank, values[COUNT];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int backwards = 0; backwards < 2; backwards++) {
    if (rank == 0) receive(values);
    for (int sent = 0; rank == 1 && sent < COUNT; sent++) {
      int i = backwards ? COUNT - 1 - sent : sent;
      if (i == COUNT / 2) usleep(20000);
      if (i != NULL_AT && i != INACTIVE_AT) MPI_Send(&i, 1, MPI_INT, 0, i, MPI_COMM_WORLD);
    }
  }
  MPI_Finalize();
}
