// check: ranks=2 flags=-O0,-fopenmp needs=translator expect=mpi-rma-race
// Each of many threads counts by itself, and each lock orders only those that take it.
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

enum { THREADS = 40 };
static int rank, *cells, is_told;
static int is_done;
static MPI_Win window;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t told = PTHREAD_COND_INITIALIZER;

static void put_then_barrier(void) {
  int values[3] = {0};
  if (rank == 0) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    MPI_Put(values, 3, MPI_INT, 1, 0, 3, MPI_INT, window); // <- here
    MPI_Win_unlock(1, window);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

static void tell(void) {
  pthread_mutex_lock(&mutex);
  is_told = 1;
  pthread_cond_signal(&told);
  pthread_mutex_unlock(&mutex);
}

static void wait_to_be_told(void) {
  pthread_mutex_lock(&mutex);
  while (!is_told) pthread_cond_wait(&told, &mutex);
  pthread_mutex_unlock(&mutex);
}

int main(int argc, char **argv) {
  int provided, sum = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(4 * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
#pragma omp parallel num_threads(THREADS) reduction(+ : sum)
  switch (omp_get_thread_num()) {
  case 0: put_then_barrier(); tell();
#pragma omp critical(one)
    is_done = 1;
    break;
  case 1:
    wait_to_be_told();
    sum += cells[0];
    break;
  case 2: usleep(20000);
#pragma omp critical(another)
    sum += cells[1]; // <- here
    break;
  case 36:
    sum += cells[2]; // <- here
    break;
  default: break;
  }
  MPI_Win_free(&window);
  MPI_Finalize();
}
