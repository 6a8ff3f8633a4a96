// libc's functions that start a program. Translated code's exec is caught at its system call instead.
#include "runtime/base/thread.h"
#include "runtime/process/lifecycle.h"
#include "runtime/translator/trampoline.h"
#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static __typeof__(execve) *real_execve, *real_execvpe;
static __typeof__(fexecve) *real_fexecve;
static __typeof__(posix_spawn) *real_posix_spawn, *real_posix_spawnp;
static __typeof__(system) *real_system;
static __typeof__(popen) *real_popen;

void exec_start(void) {
  real_execve = real_function("execve");
  real_execvpe = real_function("execvpe");
  real_fexecve = real_function("fexecve");
  real_posix_spawn = real_function("posix_spawn");
  real_posix_spawnp = real_function("posix_spawnp");
  real_system = real_function("system");
  real_popen = real_function("popen");
}

#define PREPARED(path, envp) process_exec(path, envp, alloca(process_exec_room(envp)))

EXPORT int execve(const char *path, char *const argv[], char *const envp[]) {
  return real_execve(path, argv, PREPARED(path, envp));
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[]) {
  return real_execvpe(file, argv, PREPARED(file, envp));
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[]) {
  return real_fexecve(fd, argv, PREPARED("", envp));
}
EXPORT int execv(const char *path, char *const argv[]) { return execve(path, argv, environ); }
EXPORT int execvp(const char *file, char *const argv[]) { return execvpe(file, argv, environ); }

static int exec_listed(__typeof__(execve) *exec, const char *path, const char *first, va_list rest, bool with_envp) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  for (const char *argument = first; argument; count++) argument = va_arg(counting, const char *);
  va_end(counting);
  char *argv[count];
  argv[0] = (char *)first;
  for (size_t i = 1; i < count; i++) argv[i] = va_arg(rest, char *);
  return exec(path, argv, with_envp ? va_arg(rest, char **) : environ);
}

#define EXEC_LISTED(name, exec, with_envp) \
  EXPORT int name(const char *path, const char *first, ...) { \
    va_list rest; \
    va_start(rest, first); \
    int result = exec_listed(exec, path, first, rest, with_envp); \
    va_end(rest); \
    return result; \
  }
EXEC_LISTED(execl, execve, false)
EXEC_LISTED(execle, execve, true)
EXEC_LISTED(execlp, execvpe, false)

// The child of these runs natively and calls no exported function, so translated code comes here too.
#define REAL(name) \
  ((__typeof__(name) *)(library_is_running() ? (void *)real_##name : rs_checked_entry(real_##name, ENTRY_CALLBACK)))

#define SPAWN(name) \
  EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                  const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) { \
    return REAL(name)(pid, path, actions, attributes, argv, \
                      process_spawn(path, envp, alloca(process_exec_room(envp)))); \
  }
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

EXPORT int system(const char *command) {
  char *followed = process_shell_command(command);
  int status = REAL(system)(followed ?: command);
  rs_private_free(followed);
  return status;
}

EXPORT FILE *popen(const char *command, const char *mode) {
  char *followed = process_shell_command(command);
  FILE *stream = REAL(popen)(followed ?: command, mode);
  rs_private_free(followed);
  return stream;
}

FOR_NATIVE_CODE_ONLY(execve);
FOR_NATIVE_CODE_ONLY(execvpe);
FOR_NATIVE_CODE_ONLY(fexecve);
FOR_NATIVE_CODE_ONLY(execv);
FOR_NATIVE_CODE_ONLY(execvp);
FOR_NATIVE_CODE_ONLY(execl);
FOR_NATIVE_CODE_ONLY(execle);
FOR_NATIVE_CODE_ONLY(execlp);
