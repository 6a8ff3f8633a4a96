// check: ranks=0 flags=-O2,-pthread compiler=gcc,clang expect=clean
// Data is handed over through a volatile flag on the stack, through atomics that a macro hides, through a counter, and
// to a helper that has slept for so long that the main thread ran untested.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#define PUBLISH(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)
#define PEEK(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)

enum { ROUNDS = 300, CELLS = 16 };
static double data[CELLS], later[CELLS], counted[CELLS], jobs[CELLS];
static long turn, arrivals, has_job;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER;

__attribute__((noinline)) static void add_one(double *cells) {
  for (int i = 0; i < CELLS; i++) cells[i]++;
}

static void take_turns(long me) {
  for (long round = me; round < ROUNDS; round += 2) {
    while (PEEK(turn) != round) sched_yield();
    add_one(data);
    PUBLISH(turn, round + 1);
  }
}

static void *partner(void *argument) {
  volatile long *go = argument;
  if (!*go) usleep(1000);
  while (!*go) sched_yield();
  add_one(later);
  take_turns(1);
  add_one(counted);
  __atomic_fetch_add(&arrivals, 1, __ATOMIC_RELEASE);
  for (int job = 0; job < 2; job++) {
    pthread_mutex_lock(&mutex);
    while (!has_job) pthread_cond_wait(&posted, &mutex);
    pthread_mutex_unlock(&mutex);
    add_one(jobs);
    PUBLISH(has_job, 0);
  }
  return NULL;
}

int main(void) {
  volatile long go = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, partner, (void *)&go);
  add_one(later);
  go = 1;
  take_turns(0);
  while (!PEEK(arrivals)) sched_yield();
  add_one(counted);
  for (int job = 0; job < 2; job++) {
    usleep(120000);
    add_one(jobs);
    pthread_mutex_lock(&mutex);
    PUBLISH(has_job, 1);
    pthread_cond_signal(&posted);
    pthread_mutex_unlock(&mutex);
    while (PEEK(has_job)) sched_yield();
  }
  pthread_join(thread, NULL);
  return data[0] != ROUNDS || later[0] != 2 || counted[0] != 2 || jobs[0] != 4;
}
