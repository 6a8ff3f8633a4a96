// Decides whether the program that an exec starts is checked, by the environment that it gets.
#include "runtime/base/channel.h"
#include "runtime/base/thread.h"
#include "runtime/findings/findings.h"
#include "runtime/modules/modules.h"
#include "runtime/process/lifecycle.h"
#include "runtime/translator/trampoline.h"
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"

static const char *own_path;
static char socket_entry[256];

static const char *value_in(const char *entry, const char *name) {
  return starts_with(entry, name) && entry[strlen(name)] == '=' ? entry + strlen(name) + 1 : NULL;
}

const char *environment_value(char *const envp[], const char *name) {
  for (; envp && *envp; envp++)
    if (value_in(*envp, name)) return value_in(*envp, name);
  return NULL;
}

static bool is_separator(char character) { return character == ':' || character == ' '; }

// Returns whether any library is left in the list.
static bool remove_own_path(char *list) {
  size_t length = strlen(own_path);
  for (char *at = list; *at;) {
    bool whole = (at == list || is_separator(at[-1])) && starts_with(at, own_path);
    if (whole && !at[length]) at[at == list ? 0 : -1] = '\0', *at = '\0';
    else if (whole && is_separator(at[length])) memmove(at, at + length + 1, strlen(at + length));
    else at++;
  }
  return *list;
}

void environment_start(char **envp) {
  own_path = module_at((uintptr_t)environment_start)->path;
  format_text(socket_entry, sizeof socket_entry, "%s=%s", SOCKET_VARIABLE, channel_name());
  // libc's posix_spawn and system pass the environment on with no call that could be intercepted.
  if (rs_settings()->trace_children) return;
  char **kept = envp;
  for (; *envp; envp++) {
    char *preloads = (char *)value_in(*envp, PRELOAD_VARIABLE);
    if (preloads ? remove_own_path(preloads) : !value_in(*envp, SOCKET_VARIABLE)) *kept++ = *envp;
  }
  while (kept < envp) *kept++ = NULL;
}

static size_t entry_room(char *const envp[]) {
  size_t count = 0;
  while (envp && envp[count]) count++;
  return (count + 3) * sizeof *envp; // ours, and the end
}

static size_t preload_room(char *const envp[]) {
  const char *preloads = environment_value(envp, PRELOAD_VARIABLE);
  return sizeof PRELOAD_VARIABLE "=:" + strlen(own_path) + (preloads ? strlen(preloads) : 0);
}

size_t process_exec_room(char *const envp[]) { return entry_room(envp) + preload_room(envp); }

// The kernel looks at the path first, since it may be a wild pointer, or one of the misses of a search in PATH.
static void announce_untraced(const char *path) {
  long found = RAW_SYSCALL(SYS_faccessat, AT_FDCWD, path, X_OK);
  if (found && (found != -ENOENT || strchr(path, '/'))) return;
  uint32_t verdict;
  rs_ask(RECORD_UNTRACED, path, strlen(path) + 1, &verdict, sizeof verdict);
}

char *const *process_exec(const char *path, char *const envp[], void *room) {
  bool checked = process_is_original() || (rs_settings()->trace_children && !library_is_running());
  if (!checked && !library_is_running()) announce_untraced(path);
  if (!process_is_vfork_child()) findings_end(END_EXEC, 0);

  char **entries = room, *preload = (char *)room + entry_room(envp);
  size_t count = 0, size = preload_room(envp);
  for (char *const *entry = envp; entry && *entry; entry++)
    if (!value_in(*entry, PRELOAD_VARIABLE) && !value_in(*entry, SOCKET_VARIABLE)) entries[count++] = *entry;
  size_t length = format_text(preload, size, "%s=%s%s", PRELOAD_VARIABLE, checked ? own_path : "", checked ? ":" : "");
  const char *given = environment_value(envp, PRELOAD_VARIABLE);
  if (given) memcpy(preload + length, given, strlen(given) + 1);
  bool others = remove_own_path(preload + length);
  if (checked && !others) preload[length - 1] = '\0';
  if (checked || others) entries[count++] = preload;
  if (checked) entries[count++] = socket_entry;
  entries[count] = NULL;
  return entries;
}

// ---- libc's exec functions ----

static __typeof__(execve) *real_execve, *real_execvpe;
static __typeof__(fexecve) *real_fexecve;

void exec_start(void) {
  real_execve = real_function("execve");
  real_execvpe = real_function("execvpe");
  real_fexecve = real_function("fexecve");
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

FOR_NATIVE_CODE_ONLY(execve);
FOR_NATIVE_CODE_ONLY(execvpe);
FOR_NATIVE_CODE_ONLY(fexecve);
FOR_NATIVE_CODE_ONLY(execv);
FOR_NATIVE_CODE_ONLY(execvp);
FOR_NATIVE_CODE_ONLY(execl);
FOR_NATIVE_CODE_ONLY(execle);
FOR_NATIVE_CODE_ONLY(execlp);
