// check: ranks=2 flags=-O0 needs=translator expect=mpi-buffer-in-use,mpi-handle,mpi-type-mismatch
// A test that is repeated in vain takes a short way. Its results must be the library's, and no fault may slip past.
#include <mpi.h>
#include <stdlib.h>

enum { COUNT = 3, ROUNDS = 1000 };

static void poll_in_vain(MPI_Request *requests) {
  for (int round = 0; round < ROUNDS; round++) {
    int flag, index, finished, indices[COUNT];
    MPI_Testany(COUNT, requests, &index, &flag, MPI_STATUS_IGNORE); // <- here: mpi-handle
    if (flag || index != MPI_UNDEFINED) abort();
    MPI_Testsome(COUNT, requests, &finished, indices, MPI_STATUSES_IGNORE);
    MPI_Testall(COUNT, requests, &flag, MPI_STATUSES_IGNORE);
    if (finished || flag) abort();
  }
}

int main(int argc, char **argv) {
  int rank, exact = 0, any = 0, flag = 0, one = 1;
  float other = 1;
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(comm, &rank);
  if (rank == 1) {
    MPI_Barrier(comm);
    MPI_Send(&one, 1, MPI_INT, 0, 1, comm);
    MPI_Send(&other, 1, MPI_FLOAT, 0, 2, comm); // <- here: mpi-type-mismatch
    MPI_Barrier(comm);
  } else {
    MPI_Request requests[COUNT] = {MPI_REQUEST_NULL};
    MPI_Irecv(&exact, 1, MPI_INT, 1, 1, comm, &requests[1]);
    MPI_Irecv(&any, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[2]);
    poll_in_vain(requests);
    one = any; // <- here: mpi-buffer-in-use
    MPI_Barrier(comm);
    MPI_Request copy = requests[1];
    while (!flag) MPI_Testall(COUNT, requests, &flag, MPI_STATUSES_IGNORE);
    if (exact != 1) abort();
    requests[1] = copy;
    poll_in_vain(requests);
  }
  MPI_Finalize();
}
