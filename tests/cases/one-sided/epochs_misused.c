// check: ranks=2 flags=-O0 needs=translator expect=mpi-rma-sync,mpi-type-mismatch,mpi-buffer-in-use
// Faults in epochs, assertions and window memory that the libraries survive.
#include <mpi.h>
#include <stdlib.h>

static int rank, *cells;
static MPI_Win window;
static const int one = 1;

static void assertions(void) {
  cells[0] = 0;                                               // <- here
  MPI_Win_fence(MPI_MODE_NOSTORE, window);                    // <- here: mpi-rma-sync "MPI_MODE_NOSTORE"
  MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPUT, window);   // <- here: mpi-rma-sync "MPI_MODE_NOPUT"
  MPI_Put(&one, 1, MPI_INT, 1 - rank, 1, 1, MPI_INT, window); // <- here
  MPI_Win_fence(MPI_MODE_NOPUT, window);
  int value;
  MPI_Get(&value, 1, MPI_INT, 1 - rank, 1, 1, MPI_INT, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

static void origins(void) {
  int value = 0, result;
  MPI_Request request;
  MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window);
  MPI_Put(&one, 1, MPI_INT, 1 - rank, 0, 1, MPI_FLOAT, window); // <- here: mpi-type-mismatch
  MPI_Rget(&value, 1, MPI_INT, 1 - rank, 1, 1, MPI_INT, window, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Fetch_and_op(&value, &result, MPI_INT, 1 - rank, 2, MPI_SUM, window);
  int early = result; // <- here: mpi-buffer-in-use
  MPI_Win_flush_local(1 - rank, window);
  value = early = result;
  MPI_Win_unlock(1 - rank, window);
}

static void expose_local(MPI_Win *made) {
  int local[4] = {0};
  MPI_Win_create(local, sizeof local, 1, MPI_INFO_NULL, MPI_COMM_WORLD, made); // <- here
}

static void lifetimes(void) {
  MPI_Win other;
  expose_local(&other);
  MPI_Win_free(&other); // <- here: mpi-buffer-in-use "out of scope"
  int *block = calloc(4, sizeof *block);
  MPI_Win_create(block, 4 * sizeof *block, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &other);
  free(block); // <- here: mpi-buffer-in-use "window memory is freed"
  MPI_Win_free(&other);
}

static void refused(void) {
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  MPI_Put(&one, 1, MPI_INT, 1 - rank, 3, 1, MPI_INT, window); // <- here: mpi-rma-sync "no epoch is open"
  MPI_Win_complete(window);                                   // <- here: mpi-rma-sync "no MPI_Win_start"
  MPI_Win_wait(window);                                       // <- here: mpi-rma-sync "no MPI_Win_post"
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(4 * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
  assertions();
  origins();
  lifetimes();
  refused();
  MPI_Win_set_errhandler(window, MPI_ERRORS_ARE_FATAL);
  MPI_Win_lock_all(0, window); // <- here
  MPI_Win_free(&window);       // <- here: mpi-rma-sync "still open"
  MPI_Finalize();
}
