// check: ranks=2 flags=-O0 needs=translator expect=mpi-argument,mpi-buffer,mpi-buffer-in-use
// Faults that one rank can see in its own collective call.
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>

static void buffers(int rank, MPI_Comm comm) {
  int *three = calloc(3, sizeof *three), out[4] = {0}, in[4], twos[2] = {2, 2}, apart[2] = {0, 2}, close[2] = {0, 1};
  MPI_Request request;
  MPI_Gather(out, 2, MPI_INT, three, 2, MPI_INT, 0, comm); // <- here: mpi-buffer "too small"
  MPI_Gather(out, 2, MPI_INT, rank ? three : in, 2, MPI_INT, 0, comm);
  MPI_Gatherv(out, 2, MPI_INT, in, twos, close, MPI_INT, 0, comm); // <- here: mpi-buffer "overlap"
  MPI_Scatterv(out, twos, close, MPI_INT, in, 2, MPI_INT, 0, comm);

  static int one[2], another[2];
  int distance = (int)((intptr_t)another - (intptr_t)one) / (int)sizeof(int), ones[2] = {1, 1},
      far[2] = {0, abs(distance)};
  int *lower = distance > 0 ? one : another;
  MPI_Scatterv(lower, ones, far, MPI_INT, in, 1, MPI_INT, 0, comm); // <- here: mpi-buffer "room for"

  MPI_Iallgatherv(out, 2, MPI_INT, in, twos, apart, MPI_INT, comm, &request);
  apart[0] = out[0]; // <- here: mpi-buffer-in-use "displs"
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  apart[0] = in[0];
  free(three);
}

int main(int argc, char **argv) {
  int rank, one = 1, sum;
  double real = 1, result;
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(comm, &rank);
  buffers(rank, comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Allreduce(&real, &result, 1, MPI_DOUBLE, MPI_BAND, comm); // <- here: mpi-argument "MPI_BAND to MPI_DOUBLE"
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_MAXLOC, comm);      // <- here: mpi-argument "MPI_MAXLOC to MPI_INT"
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_NO_OP, comm);       // <- here: mpi-argument "not a reduction"
  MPI_Allreduce(&one, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm); // <- here: mpi-argument "only sendbuf"
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_BAND, comm);
  MPI_Finalize();
}
