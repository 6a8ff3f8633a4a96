// check: ranks=2 flags=-O0,-fopenmp needs=translator expect=mpi-rma-race
// One thread's MPI call orders another thread only through OpenMP's own synchronisation.
#include <mpi.h>

static int rank, *cells;
static MPI_Win window;

static void put_then_barrier(int cell) {
  if (rank == 0) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    MPI_Put(&cell, 1, MPI_INT, 1, cell, 1, MPI_INT, window); // <- here
    MPI_Win_unlock(1, window);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  int provided, sum = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(8 * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
#pragma omp parallel num_threads(2) reduction(+ : sum)
  {
#pragma omp master
    put_then_barrier(0);
    sum += cells[0]; // <- here
#pragma omp barrier
    sum += cells[0];

#pragma omp sections
    {
#pragma omp section
      put_then_barrier(1);
#pragma omp section
      sum += cells[1]; // <- here
    }
    sum += cells[1];

#pragma omp single
    {
#pragma omp task
      put_then_barrier(2);
#pragma omp taskwait
      sum += cells[2];
    }
#pragma omp for ordered schedule(static, 1) nowait
    for (int i = 0; i < 2; i++) {
#pragma omp ordered
      if (i == 0) put_then_barrier(3);
      else sum += cells[3];
    }
  }
  sum += cells[3];
  MPI_Win_free(&window);
  MPI_Finalize();
}
