// check: ranks=0 flags=-O1,-fopenmp,-pthread needs=translator expect=data-race
// Only two of 300 threads race. Before that, more threads come and go than there are numbers for them, and a lock is
// passed on more often than a cell's time can count.
#include <omp.h>
#include <pthread.h>

enum { TEAM = 300, SHORT_LIVED = 600, PASSES = 700000 };
static long edges[TEAM], seen[TEAM], count, table[64], contested;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *pass_lock(void *passes) {
  for (long i = 0; i < (long)passes; i++) {
    pthread_mutex_lock(&mutex);
    table[count++ % 64] += i;
    pthread_mutex_unlock(&mutex);
  }
  return NULL;
}

int main(void) {
  for (int i = 0; i <= SHORT_LIVED / 2; i++) {
    pthread_t pair[2];
    for (int j = 0; j < 2; j++) pthread_create(&pair[j], NULL, pass_lock, (void *)(i ? 1L : 2L * PASSES));
    for (int j = 0; j < 2; j++) pthread_join(pair[j], NULL);
  }
#pragma omp parallel num_threads(TEAM)
  {
    int me = omp_get_thread_num();
    edges[me] = me;
#pragma omp barrier
    seen[me] = edges[(me + 1) % TEAM];
    if (me == 13 || me == 13 + 12 * 22) contested = me; // <- here: data-race "'contested'"
  }
  return seen[TEAM - 1] || !contested;
}
