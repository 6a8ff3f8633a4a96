// Decides whether the program that an exec starts is checked, by the environment that it gets.
#include "runtime/base/channel.h"
#include "runtime/base/thread.h"
#include "runtime/findings/findings.h"
#include "runtime/heap/limits.h"
#include "runtime/modules/modules.h"
#include "runtime/process/lifecycle.h"
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <paths.h>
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
  const struct link_map *map = _r_debug.r_map;
  while (map->l_ld != _DYNAMIC) map = map->l_next;
  own_path = map->l_name;
  format_text(socket_entry, sizeof socket_entry, "%s=%s", SOCKET_VARIABLE, channel_name());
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
static bool is_followed(const char *path, bool in_child) {
  if (library_is_running() && (in_child || !process_is_original())) return false; // the MPI library's own daemons
  long found = RAW_SYSCALL(SYS_faccessat, AT_FDCWD, path, X_OK); // an empty one stands for a descriptor
  if (found && (found != -ENOENT || (strchr(path, '/') && !in_child))) return false; // a spawn may change directory
  const char *search = environment_value(environ, "PATH") ?: "/bin:/usr/bin";
  if (strchr(path, '/') || strlen(search) > MAX_RECORD / 2) search = "";
  struct iovec pieces[] = {{&(ExecRecord){in_child}, sizeof(ExecRecord)},
                           {(void *)path, strlen(path) + 1},
                           {(void *)search, strlen(search) + 1}};
  uint32_t followed = false;
  channel_exchange(RECORD_EXEC, pieces, COUNT_OF(pieces), &followed, sizeof followed);
  return followed;
}

static char *const *environment_for(bool checked, char *const envp[], void *room) {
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

char *const *process_exec(const char *path, char *const envp[], void *room) {
  bool checked = is_followed(path, false);
  if (!process_is_vfork_child()) findings_end(END_EXEC, 0);
  if (!strchr(path, '/') || !RAW_SYSCALL(SYS_faccessat, AT_FDCWD, path, X_OK)) limits_hand_over(checked);
  return environment_for(checked, envp, room);
}

char *const *process_spawn(const char *path, char *const envp[], void *room) {
  return environment_for(is_followed(path, true), envp, room);
}

static char *append_text(char *end, const char *text) {
  return (char *)memcpy(end, text, strlen(text) + 1) + strlen(text);
}

static char *append_quoted(char *end, const char *text) {
  for (*end++ = '\''; *text; text++) end = append_text(end, *text == '\'' ? "'\\''" : (char[]){*text, '\0'});
  return append_text(end, "'");
}

char *process_shell_command(const char *command) {
  enum { FIXED_TEXT = 128, MOST_PER_BYTE = 4 };
  if (!command || !is_followed(_PATH_BSHELL, true)) return NULL;
  char *whole =
      rs_private_alloc(FIXED_TEXT + MOST_PER_BYTE * (strlen(socket_entry) + strlen(own_path) + strlen(command)));
  char *end = append_quoted(append_text(whole, "export "), socket_entry);
  end = append_quoted(append_text(end, " " PRELOAD_VARIABLE "="), own_path);
  end = append_text(end, "\"${" PRELOAD_VARIABLE ":+:$" PRELOAD_VARIABLE "}\"; exec " _PATH_BSHELL " -c ");
  append_text(append_quoted(end, command), " sh");
  return whole;
}

// A script's interpreter, and its option, come before the name that exec was given.
static char **arguments_after(char **argv, const char *given) {
  for (size_t i = 0; i < 3 && argv[i]; i++)
    if (!strcmp(argv[i], given)) return argv + i + 1;
  return argv + !!*argv;
}

void process_start_again(const char *executable, const char *given, char **argv, char **envp) {
  static union {
    CommandAnswer header;
    char bytes[MAX_RECORD];
  } front;
  environment_start(envp);
  if (rs_settings()->start == START_FRONT) rs_ask(RECORD_FRONT, NULL, 0, &front, sizeof front);
  char **rest = front.header.count ? arguments_after(argv, given) : argv;
  char *words[front.header.count + entry_room(rest) / sizeof *rest], **end = words;
  for (char *word = front.bytes + sizeof front.header; end < words + front.header.count; word += strlen(word) + 1)
    *end++ = word;
  while ((*end++ = *rest++)) continue;
  RAW_SYSCALL(SYS_execve, front.header.count ? *words : executable, words, envp);
  rs_fail("cannot start the program again without ranksan's runtime");
}
