// check: ranks=4 flags=-O0 mpi=openmpi expect=clean
// In some rounds, the call meets the tags that Open MPI uses both for edges and for making communicators.
#include <mpi.h>
#include <stddef.h>

int main(void) {
  int rank, size, one = 1;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int round = 0; round < 640; round++) {
    MPI_Comm parent, ring;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    for (int shift = 0; shift < round % 32; shift++) {
      MPI_Request request;
      MPI_Ibarrier(parent, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    int next = (rank + 1) % size;
    MPI_Dist_graph_create(parent, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 0, &ring);
    MPI_Comm_free(&ring);
    MPI_Comm_free(&parent);
  }
  MPI_Finalize();
}
