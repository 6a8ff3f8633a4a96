// check: ranks=0 flags=-O0,-pthread compiler=gcc,clang expect=clean
// A barrier, a read-write lock, a spin lock and a semaphore. The second team reuses the detached first one's stacks.
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { WORKERS = 3 };
static pthread_barrier_t barrier;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t count_lock;
static sem_t finished;
static long edges[WORKERS], results[WORKERS], table, count;
static _Thread_local long calls;

static void *work(void *argument) {
  long me = (long)argument, local[8];
  for (int i = 0; i < 8; i++) local[i] = me + calls++;
  edges[me] = local[7];
  pthread_barrier_wait(&barrier);
  results[me] = edges[(me + 1) % WORKERS];
  pthread_rwlock_wrlock(&table_lock);
  table++;
  pthread_rwlock_unlock(&table_lock);
  pthread_rwlock_rdlock(&table_lock);
  long present = table > 0;
  pthread_rwlock_unlock(&table_lock);
  pthread_spin_lock(&count_lock);
  count += present;
  pthread_spin_unlock(&count_lock);
  sem_post(&finished);
  for (int i = 0; i < 8; i++) local[i] = calls--; // nothing orders this before the next team
  return NULL;
}

int main(void) {
  int wrong = 0;
  pthread_barrier_init(&barrier, NULL, WORKERS);
  pthread_spin_init(&count_lock, PTHREAD_PROCESS_PRIVATE);
  sem_init(&finished, 0, 0);
  for (int team = 0; team < 2; team++) {
    pthread_t workers[WORKERS];
    for (long i = 0; i < WORKERS; i++) pthread_create(&workers[i], NULL, work, (void *)i);
    for (int i = 0; i < WORKERS; i++) sem_wait(&finished);
    wrong |= results[0] != 8 || count != WORKERS * (team + 1);
    for (int i = 0; i < WORKERS; i++) team ? pthread_join(workers[i], NULL) : pthread_detach(workers[i]);
    usleep(20000);
  }
  return wrong;
}
