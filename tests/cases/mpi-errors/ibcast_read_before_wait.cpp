// check: ranks=3 flags=-O0 needs=translator expect=mpi-buffer-in-use
// The receiving ranks read a weight while the broadcast that delivers it is still pending.
#include <cstdio>
#include <mpi.h>
#include <vector>

int main(int argc, char **argv) {
  int rank;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<double> weights(16, rank == 0 ? 0.25 : 0.0);
  MPI_Ibcast(weights.data(), weights.size(), MPI_DOUBLE, 0, MPI_COMM_WORLD, &request);
  double share = 100 * weights[rank]; // <- here
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  std::printf("rank %d takes %g\n", rank, share);
  MPI_Finalize();
}
