#include "supervisor/launch/installation.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUNTIME "libranksan.so"

char *own_executable(void) {
  char *path = realpath("/proc/self/exe", NULL);
  if (!path) refuse("cannot read /proc/self/exe: %s; is /proc mounted?", strerror(errno));
  return path;
}

char *own_library(const char *name) {
  char *prefix = own_executable();
  for (int level = 0; level < 2 && strchr(prefix, '/'); level++) *strrchr(prefix, '/') = '\0';
  return reconcat(prefix, prefix, "/lib/ranksan/", name, NULL);
}

void build_mpi_layer(const char *abi, const char *library) {
  // Both come from the checked process, which may be damaged.
  if (!*abi || abi[strspn(abi, "abcdefghijklmnopqrstuvwxyz0123456789-_")] || access(library, R_OK)) return;
  char *script = own_library("../../bin/ranksan-add-mpi");
  pid_t builder = fork();
  if (!builder) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    unsetenv("LD_PRELOAD"); // by now it names the runtime
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execl(script, script, "--first-use", abi, library, NULL);
    _exit(1);
  }
  if (builder > 0) waitpid(builder, NULL, 0);
  free(script);
}

char *preload_list(void) {
  char *runtime = own_library(RUNTIME);
  if (access(runtime, R_OK)) refuse("cannot read %s: %s; the installation is incomplete", runtime, strerror(errno));
  // The loader splits the list at spaces and colons, expands $ORIGIN and its kin, and knows no quoting.
  if (strpbrk(runtime, " :$")) {
    runtime[strlen(runtime) - strlen(RUNTIME)] = '\0';
    int directory = open(runtime, O_PATH | O_CLOEXEC);
    free(runtime);
    runtime = xasprintf("/proc/%d/fd/%d/" RUNTIME, getpid(), directory);
  }
  const char *others = getenv("LD_PRELOAD");
  return others && *others ? reconcat(runtime, runtime, ":", others, NULL) : runtime;
}
