// check: ranks=2 flags=-O1 expect=clean mpi=openmpi
// The target calls no MPI function until the origin has done thousands of calls, which natively need no help from it.
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

enum { CALLS = 20000 };

int main(int argc, char **argv) {
  int rank, target = getpid(), received;
  long *cells, one = 1, before = 0;
  sigset_t done;
  MPI_Win window;
  sigemptyset(&done);
  sigaddset(&done, SIGUSR1);
  sigprocmask(SIG_BLOCK, &done, NULL);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(2 * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
  cells[0] = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Bcast(&target, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    for (int i = 0; i < CALLS; i++) {
      MPI_Fetch_and_op(&one, &before, MPI_LONG, 1, 0, MPI_SUM, window);
      MPI_Put(&one, 1, MPI_LONG, 1, 1, 1, MPI_LONG, window);
      MPI_Win_flush(1, window);
    }
    MPI_Win_unlock_all(window);
    kill(target, SIGUSR1);
  } else {
    sigwait(&done, &received);
  }
  MPI_Win_free(&window);
  MPI_Finalize();
  return rank == 0 && before != CALLS - 1;
}
