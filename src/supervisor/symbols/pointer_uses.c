// Memory from malloc has the type of what is stored in it, and a cast leaves no trace in the binary. But the source may
// show that a local pointer is the only way to its block, and that the program uses the block through it.
#include "supervisor/symbols/variables.h"
#include <ctype.h>
#include <string.h>

enum { MAX_PARENTHESES = 32 };

typedef enum { USE_HARMLESS, USE_ACCESS, USE_ESCAPE } Use;

typedef struct {
  const char *name;
  int braces, parentheses;
  bool keeps_pointers[MAX_PARENTHESES]; // by depth: whether what the parenthesis belongs to lets no pointer escape
  bool follows_such_name, in_comment, is_declared, is_accessed;
  char previous[2]; // the latest characters that are no space, latest first
} Scan;

static bool is_word(const char *start, size_t length, const char *word) {
  return length == strlen(word) && !strncmp(start, word, length);
}

static bool keeps_pointers(const char *start, size_t length) {
  static const char *const WORDS[] = {"free", "realloc", "sizeof", "if", "assert"};
  for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
    if (is_word(start, length, WORDS[i])) return true;
  return !strncmp(start, "MPI_", strlen("MPI_"));
}

static Use use_before(const Scan *scan, const char *rest) {
  rest += strspn(rest, " \t");
  if (rest[0] == '=' && rest[1] != '=' && (!scan->is_declared || scan->previous[0] != '*'))
    return after_word(rest, "malloc") || after_word(rest, "calloc") || after_word(rest, "realloc") ? USE_HARMLESS
                                                                                                   : USE_ESCAPE;
  if (!scan->is_declared) return USE_HARMLESS;
  if (scan->previous[0] == ')' && scan->previous[1] == '*') return USE_ESCAPE; // a cast
  bool is_element = rest[0] == '[' || scan->previous[0] == '*';
  if (is_element && scan->previous[0] != '&') return USE_ACCESS;
  return scan->keeps_pointers[scan->parentheses] ? USE_HARMLESS : USE_ESCAPE;
}

// False once the pointer has escaped, or the text is too hard to follow.
static bool scan_line(Scan *scan, const char *at) {
  while (*at && scan->braces >= 0) {
    if (scan->in_comment || !strncmp(at, "/*", 2)) {
      const char *end = strstr(at, "*/");
      if ((scan->in_comment = !end)) break;
      at = end + 2;
      continue;
    }
    if (!strncmp(at, "//", 2)) break;
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_') length++;
    if (is_word(at, length, scan->name)) {
      Use use = use_before(scan, at + length);
      if (use == USE_ESCAPE) return false;
      scan->is_declared = true;
      scan->is_accessed |= use == USE_ACCESS;
    }
    if (*at == '"' || *at == '\'')
      for (length = 1; at[length] && at[length++] != *at;) length += at[length - 1] == '\\' && at[length];
    if (*at == '(' && ++scan->parentheses == MAX_PARENTHESES) return false;
    if (*at == '(') scan->keeps_pointers[scan->parentheses] = scan->follows_such_name;
    if (*at == ')' && scan->parentheses) scan->parentheses--;
    if (scan->is_declared) scan->braces += (*at == '{') - (*at == '}');
    if (!isspace((unsigned char)*at)) {
      scan->follows_such_name = keeps_pointers(at, length);
      scan->previous[1] = scan->previous[0];
      scan->previous[0] = *at;
    }
    at += length ? length : 1;
  }
  return true;
}

bool pointer_gives_type(Symbols *symbols, Dwarf_Die *variable) {
  NamedVariable declared = name_variable(symbols, variable, 0);
  if (!declared.file || !declared.name || dwarf_tag(variable) != DW_TAG_variable) return false;
  Scan scan = {.name = declared.name};
  for (int number = declared.line; scan.braces >= 0; number++) {
    const char *line = symbols_source_line(symbols, declared.file, number);
    if (!line || !scan_line(&scan, line)) return false;
  }
  return scan.is_accessed;
}
