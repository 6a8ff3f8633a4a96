// check: ranks=0 flags=-O0,-pthread needs=translator expect=data-race
// Each race stands beside the nearest correct code. The locks inside malloc and printf order nothing.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORKERS = 3 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static long locked, unlocked, under_read_lock, before_barrier, result, piped;
static int ends[2];

static void *work(void *argument) {
  free(malloc(64));
  printf("%s", "");
  unlocked++; // <- here: data-race "'unlocked'"
  pthread_barrier_wait(&barrier);
  pthread_rwlock_rdlock(&table);
  under_read_lock++; // <- here: data-race "'under_read_lock'"
  pthread_rwlock_unlock(&table);
  if (!argument) before_barrier = 1;
  pthread_barrier_wait(&barrier);
  pthread_mutex_lock(&mutex);
  locked += before_barrier;
  pthread_mutex_unlock(&mutex);
  return NULL;
}

static void *finish_early(void *argument) {
  piped = 1;
  if (write(ends[1], "", 1) != 1) abort();
  result = 1; // <- here
  return argument;
}

int main(void) {
  pthread_t threads[WORKERS];
  pthread_barrier_init(&barrier, NULL, WORKERS);
  for (long i = 0; i < WORKERS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
  for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);

  char byte;
  if (pipe(ends)) abort();
  pthread_create(threads, NULL, finish_early, NULL);
  long seen = read(ends[0], &byte, 1) + piped;
  usleep(50000);
  seen += result; // <- here: data-race "'result'"
  pthread_join(*threads, NULL);
  return locked != WORKERS || seen + result < 3;
}
