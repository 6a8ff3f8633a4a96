// Starts the command in its other arguments, in the way that the first names.
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

extern char **environ;

int main(int argc, char **argv) {
  pid_t child;
  if (argc < 3) return 2;
  if (!strcmp(argv[1], "system")) return system(argv[2]) < 0;
  if (!strcmp(argv[1], "popen")) return pclose(popen(argv[2], "w")) < 0;
  return posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) || wait(NULL) < 0;
}
