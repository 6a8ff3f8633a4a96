// check: ranks=0 flags=-O2,-pthread expect=clean
// A forked child can use pools, whatever the parent's other threads were doing with theirs.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

enum { FORKS = 20, PATIENCE_MS = 20000, POOLS = 1 << 16 }; // so many that finding one takes a while
static char anchors[POOLS];
static atomic_bool done;

static void *look_up_pools(void *unused) {
  for (int i = 0; !done; i++) (void)VALGRIND_MEMPOOL_EXISTS(&anchors[i % POOLS]);
  return unused;
}

static int child_ends(pid_t child) {
  for (int waited = 0; waited < PATIENCE_MS; waited++, usleep(1000))
    if (waitpid(child, NULL, WNOHANG) == child) return 1;
  kill(child, SIGKILL);
  return 0;
}

int main(void) {
  for (int i = 0; i < POOLS; i++) VALGRIND_CREATE_MEMPOOL(&anchors[i], 0, 0);
  pthread_t other;
  pthread_create(&other, NULL, look_up_pools, NULL);
  int ended = 1;
  for (int i = 0; i < FORKS && ended; i++) {
    pid_t child = fork();
    if (!child) _exit(!VALGRIND_MEMPOOL_EXISTS(anchors));
    ended = child > 0 && child_ends(child);
  }
  done = 1;
  pthread_join(other, NULL);
  return !ended;
}
