// check: ranks=0 flags=-O0,-pthread needs=translator expect=clean
// Caps its own memory, as programs with a memory option do. What fits is granted, and what does not is refused.
#include <assert.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MB = 1 << 20 };
static void *fill(void *field) { return memset(field, 1, 10 * MB); }

static size_t megabytes_until_refused(size_t size) {
  size_t bytes = 0;
  void **list = NULL;
  for (void **node; (node = malloc(size)); list = node, bytes += size) *node = list;
  for (void **next; list; list = next) next = *list, free(list);
  return bytes / MB;
}

int main(int argc, char **argv) {
  struct rlimit limit;
  assert(!setrlimit(RLIMIT_AS, &(struct rlimit){200 * MB, 400 * MB}));
  assert(!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur == 200 * MB && limit.rlim_max == 400 * MB);
  assert(setrlimit(RLIMIT_AS, &(struct rlimit){500 * MB, 400 * MB}));
  char *field = malloc(100 * MB);
  pthread_t thread;
  assert(field && !malloc(150 * MB) && !pthread_create(&thread, NULL, fill, field) && !pthread_join(thread, NULL));
  free(field);
  bool sees_system_calls = argc == 1;
  assert(!sees_system_calls || mmap(NULL, 300 * MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
  for (size_t size = 20000; size < MB; size *= 20) assert(megabytes_until_refused(size) - 100 < 100);
  if (!fork()) _exit(execl("/bin/sh", "sh", "-c", "[ $(ulimit -v) = 204800 ]", NULL));
  int status;
  return wait(&status) < 0 || status;
}
