// check: ranks=2 flags=-O0 expect=memory-leak
// MPICH leaves the addresses of these buffers in its pools. Only the attribute is the library's to keep.
#include <mpi.h>
#include <stdlib.h>

static void leak_buffers(int rank, MPI_Comm comm) {
  int *exposed = calloc(12, sizeof(int)); // <- here: "48 bytes"
  MPI_Win window;
  MPI_Win_create(exposed, 12 * sizeof(int), 1, MPI_INFO_NULL, comm, &window);
  MPI_Win_free(&window);

  int key, *attribute = calloc(13, sizeof(int));
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
  MPI_Type_set_attr(MPI_INT, key, attribute);
  MPI_Type_free_keyval(&key);
  MPI_Bcast(attribute, 13, MPI_INT, 0, comm);

  int *message = calloc(10, sizeof(int)); // <- here: "40 bytes"
  if (rank) MPI_Send(message, 10, MPI_INT, 0, 0, comm);
  else MPI_Recv(message, 10, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);

  MPI_Request request;
  MPI_Recv_init(calloc(16, sizeof(int)), 16, MPI_INT, 1 - rank, 0, comm, &request); // <- here: "64 bytes"
  MPI_Request_free(&request);
}

int main(int argc, char **argv) {
  int rank;
  (void)!calloc(1, 8); // <- here: "8 bytes"
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  leak_buffers(rank, MPI_COMM_WORLD);
  MPI_Finalize();
}
