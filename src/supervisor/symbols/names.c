#include "supervisor/symbols/names.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"

bool is_outlined(const char *symbol) {
  return symbol && strchr(symbol, '.') && matches_any(symbol, "*._omp_fn.* *.omp_outlined* .omp_task_entry.*");
}

char *symbol_stem(const char *symbol) { return xstrndup(symbol, *symbol ? strcspn(symbol + 1, ".") + 1 : 0); }

// The symbol of an operator is no bracket, whatever it looks like.
static size_t operator_length(const char *at) {
  if (!starts_with(at, "operator")) return 0;
  const char *symbol = at + strlen("operator");
  return strlen("operator") + (starts_with(symbol, "()") ? 2 : strspn(symbol, "<>=-"));
}

static const char *after_brackets(const char *at) {
  int depth = 0;
  do {
    size_t length = starts_with(at, "->") ? 2 : operator_length(at);
    if (!length) depth += !!strchr("<(", *at) - !!strchr(">)", *at);
    at += length ?: 1;
  } while (*at && depth > 0);
  return at;
}

static size_t unspelt_length(const char *at) {
  static const char *const words[] = {"(anonymous namespace)::", "__cxx11::", "__1::", "[abi:cxx11]", " const", " &&"};
  for (size_t i = 0; i < COUNT_OF(words); i++)
    if (starts_with(at, words[i])) return strlen(words[i]);
  return 0;
}

char *short_name(const char *function) {
  if (*function == '<') return xstrdup(function); // Python's <module>
  char *name = xmalloc(strlen(function) + 1), *end = name;
  for (const char *at = function; *at;) {
    size_t skipped = unspelt_length(at), kept = operator_length(at) ?: 1;
    if (skipped) at += skipped;
    else if (*at == '<' || *at == '(') at = after_brackets(at);
    else end = mempcpy(end, at, kept), at += kept;
  }
  while (end > name && end[-1] == ' ') end--;
  *end = '\0';
  return name;
}
