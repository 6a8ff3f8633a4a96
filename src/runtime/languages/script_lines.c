// A finding may come at any instruction, where the interpreter's ordinary functions must not run. So its lines are read
// from the traceback that the interpreter writes for crashes, which takes no lock and allocates nothing.
#include "runtime/languages/script_lines.h"
#include "runtime/api/python.h"
#include "runtime/findings/findings.h"
#include "runtime/modules/stacks.h"
#include <dlfcn.h>
#include <stdlib.h>

enum { TRACEBACK_BYTES = 1 << 16 };

static void *(*this_thread_state)(void);
static void (*dump_traceback)(int descriptor, void *thread_state);

static char *put_utf8(char *out, unsigned long code) {
  static const unsigned long limits[] = {0x80, 0x800, 0x10000};
  int more = 0;
  while (more < (int)COUNT_OF(limits) && code >= limits[more]) more++;
  *out++ = (char)((more ? 0xff80 >> more : 0) | code >> 6 * more);
  while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
  return out;
}

// The traceback is ASCII, with \xe9, \u20ac or \U0001f600 for the rest.
static char *unescaped(char *text) {
  char *out = text;
  for (const char *at = text; *at;) {
    size_t digits = *at != '\\' ? 0 : at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
    if (!digits || strnlen(at + 2, digits) < digits) {
      *out++ = *at++;
      continue;
    }
    char number[9] = "";
    memcpy(number, at + 2, digits);
    out = put_utf8(out, strtoul(number, NULL, 16));
    at += 2 + digits;
  }
  *out = '\0';
  return text;
}

static char *find(char *text, const char *piece) {
  while (*text && !starts_with(text, piece)) text++;
  return *text ? text : NULL;
}

// The line reads:   File "job.py", line 5 in solve
static CodeRef frame_of(char *line) {
  char *file = strchr(line, '"'), *file_end = file ? find(file, "\", line ") : NULL, *function;
  if (!file_end || !(function = find(file_end, " in "))) return 0;
  *file_end = '\0';
  return rs_script_function(unescaped(function + strlen(" in ")), unescaped(file + 1)) +
         strtoul(file_end + strlen("\", line "), NULL, 10);
}

static void append_traceback(void *argument) {
  StackId *stack = argument;
  void *thread = this_thread_state();
  long file = thread ? RAW_SYSCALL(SYS_memfd_create, "traceback", 1 /* MFD_CLOEXEC */) : -1;
  if (file < 0) return;
  dump_traceback((int)file, thread);
  char *text = rs_private_alloc(TRACEBACK_BYTES);
  RAW_SYSCALL(SYS_pread64, file, text, TRACEBACK_BYTES - 1, 0);
  RAW_SYSCALL(SYS_close, file);
  CodeRef lines[MAX_FRAMES];
  size_t count = 0;
  for (char *line = text, *end; count < rs_settings()->frames && (end = strchr(line, '\n')); line = end + 1) {
    *end = '\0';
    if ((lines[count] = frame_of(line))) count++;
  }
  rs_private_free(text);
  *stack = python_append(*stack, lines, count);
}

static StackId add_lines(StackId stack) {
  if (stack_is_latest(stack) && python_is_below(stack)) rs_with_vectors_saved(append_traceback, &stack);
  return stack;
}

void script_lines_start(void) {
  if (!rs_python_start()) return;
  this_thread_state = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
  dump_traceback = dlsym(RTLD_DEFAULT, "_Py_DumpTraceback");
  dlerror();
  if (dump_traceback) add_script_lines = add_lines;
}
