// check: ranks=2 mpi=mpich flags=-O1 needs=translator expect=invalid-float
// The receiver cuts the data more finely in one transfer, and less so in the other.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 12 };
static volatile double zero;

static void transfer(int rank, double *cells, int sent_in, int received_in) {
#if MPI_VERSION >= 4
  MPI_Request request;
  if (rank == 0)
    MPI_Psend_init(cells, sent_in, CELLS / sent_in, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  else
    MPI_Precv_init(cells, received_in, CELLS / received_in, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  for (int round = 0; round < 2; round++) {
    MPI_Start(&request);
    if (rank == 0) MPI_Pready_range(0, sent_in - 1, request);
    for (int arrived = rank == 0; !arrived;) MPI_Parrived(request, 1, &arrived);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
#else
  (void)rank, (void)cells, (void)sent_in, (void)received_in;
#endif
}

int main(int argc, char **argv) {
  int rank;
  double cells[CELLS] = {[6] = NAN};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) cells[4] = cells[8] = zero * INFINITY;
  if (rank == 0) cells[5] = zero / zero; // <- here: invalid-float "on rank 0, 0 / 0"
  transfer(rank, cells, 2, 4);
  if (rank == 1) printf("%g %g\n", cells[5], cells[6]);
  if (rank == 0) cells[11] = sqrt(zero - 2); // <- here: invalid-float "on rank 0, sqrt(-2)"
  transfer(rank, cells, 6, 2);
  if (rank == 1) printf("%g %g\n", cells[11], cells[6]);
  MPI_Finalize();
}
