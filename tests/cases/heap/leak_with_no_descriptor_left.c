// check: ranks=0 flags=-O0 expect=memory-leak
// The search for leaks reads /proc, after the program has used up a limit of its own.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>

int main(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 32;
  setrlimit(RLIMIT_NOFILE, &limit);
  while (open("/dev/null", O_RDONLY) >= 0) continue;
  return !malloc(10); // <- here
}
