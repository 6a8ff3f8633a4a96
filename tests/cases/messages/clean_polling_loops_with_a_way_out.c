// check: ranks=2 flags=-O1,-pthread needs=x86_64 expect=clean
// Rank 0 polls for a message that never comes, while rank 1 waits for rank 0. Each loop ends in some other way.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

enum { PAUSE = 400000 }; // microseconds
static volatile int stop;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int has_mail(void) {
  int found;
  MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  return found;
}

static void by_counter(void) {
  for (int i = 0; i < 400 && !has_mail(); i++) usleep(PAUSE / 400);
}

static void by_mpi_clock(void) {
  for (double end = MPI_Wtime() + PAUSE / 1e6; !has_mail() && MPI_Wtime() < end;) continue;
}

static void by_coarse_clock(void) {
  for (time_t start = time(NULL), end = start + 1; !has_mail() && time(NULL) < end;) continue;
}

static void by_cycle_counter(void) {
  for (unsigned long long end = __rdtsc() + 2000ULL * PAUSE; !has_mail() && __rdtsc() < end;) continue;
}

static void ring(int signal) { stop = signal; }

static void by_timer(void) {
  signal(SIGALRM, ring);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = PAUSE}, NULL);
  while (!has_mail() && !stop) continue;
}

static void *stop_later(void *unused) {
  usleep(PAUSE);
  pthread_mutex_lock(&lock);
  stop = 1;
  pthread_mutex_unlock(&lock);
  return unused;
}

static void by_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, stop_later, NULL);
  for (int done = 0; !done;) {
    pthread_mutex_lock(&lock);
    done = stop || has_mail();
    pthread_mutex_unlock(&lock);
  }
  pthread_join(thread, NULL);
}

static void by_shared_memory(void) {
  volatile int *flag = mmap(NULL, sizeof *flag, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!fork()) usleep(PAUSE), *flag = 1, _exit(0);
  while (!has_mail() && !*flag) continue;
  wait(NULL);
}

static void by_child(void) {
  if (!fork()) usleep(PAUSE), _exit(0);
  while (!has_mail() && !waitpid(-1, NULL, WNOHANG)) continue;
}

int main(int argc, char **argv) {
  int rank, provided, token = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  void (*const loops[])(void) = {by_timer,     by_thread,       by_shared_memory, by_counter,
                                 by_mpi_clock, by_coarse_clock, by_cycle_counter, by_child};
  for (unsigned i = 0; rank == 0 && i < sizeof loops / sizeof *loops; i++) {
    stop = 0;
    loops[i]();
    // A loop that has to wait for its message makes the next be looked at soon again.
    MPI_Request request;
    MPI_Send(&token, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    MPI_Irecv(&token, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, &request);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  for (unsigned i = 0; rank == 1 && i < sizeof loops / sizeof *loops; i++) {
    MPI_Recv(&token, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(PAUSE);
    MPI_Send(&token, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
