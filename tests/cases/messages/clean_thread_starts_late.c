// check: ranks=1 flags=-O0,-pthread expect=clean
// The rank waits for a thread of its own that exists but has not run. Where real-time priority is allowed,
// that keeps the thread off their one core until a timer ends it.
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

static void *send_to_self(void *value) {
  MPI_Send(value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  return NULL;
}

static void give_way(int signal) { (void)signal, sched_setscheduler(getpid(), SCHED_OTHER, &(struct sched_param){0}); }

int main(int argc, char **argv) {
  int provided, sent = 1, received;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  cpu_set_t one_core;
  CPU_ZERO(&one_core);
  CPU_SET(sched_getcpu(), &one_core);
  sched_setaffinity(0, sizeof one_core, &one_core);
  signal(SIGALRM, give_way);
  ualarm(300000, 0);
  sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){1});
  pthread_t thread;
  pthread_create(&thread, NULL, send_to_self, &sent);
  MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  pthread_join(thread, NULL);
  MPI_Finalize();
}
