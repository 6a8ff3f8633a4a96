// check: ranks=2 flags=-O2,-pthread needs=translator expect=uninit-use
// A large work array is mostly idle. Whoever sets an element in one call, it is unset again in the next.
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST = 500000, QUIET_CALLS = 200000 };
typedef enum { NOBODY, STORE, MEMSET, THREAD, MESSAGE, OTHER_RANK } Writer;

static int rank, one = 1;

static void *store(void *element) {
  *(int *)element = 1;
  return NULL;
}

static void exchange_through_kernel(int *element) {
  long own[2] = {getpid(), (long)element}, peer[2];
  MPI_Sendrecv(own, 2, MPI_LONG, !rank, 0, peer, 2, MPI_LONG, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  struct iovec from = {&one, sizeof one}, to = {(void *)peer[1], sizeof(int)};
  if (process_vm_writev((pid_t)peer[0], &from, 1, &to, 1, 0) < 0) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Barrier(MPI_COMM_WORLD);
}

__attribute__((noipa)) static void set(int *element, Writer writer, size_t size) {
  pthread_t thread;
  if (writer == STORE) store(element);
  if (writer == MEMSET) memset(element, 1, size);
  if (writer == THREAD) pthread_create(&thread, NULL, store, element), pthread_join(thread, NULL);
  if (writer == MESSAGE) MPI_Allreduce(&one, element, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (writer == OTHER_RANK) exchange_through_kernel(element);
}

__attribute__((noipa)) static int element_after(Writer writer, int index) {
  int work[MOST];
  set(&work[index], writer, sizeof *work);
  return work[index];
}

static int element_set_in_previous_call(Writer writer) {
  int index = (int)writer * 50000;
  for (int i = 0; i < QUIET_CALLS; i++) element_after(STORE, 0);
  if (element_after(writer, index) == 0) puts("zero");
  return element_after(NOBODY, index);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (element_set_in_previous_call(STORE) == 7) puts("a");      // <- here
  if (element_set_in_previous_call(MEMSET) == 7) puts("b");     // <- here
  if (element_set_in_previous_call(THREAD) == 7) puts("c");     // <- here
  if (element_set_in_previous_call(MESSAGE) == 7) puts("d");    // <- here
  if (element_set_in_previous_call(OTHER_RANK) == 7) puts("e"); // <- here
  MPI_Finalize();
}
