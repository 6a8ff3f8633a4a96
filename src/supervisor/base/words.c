#include "supervisor/base/words.h"
#include "supervisor/base/memory.h"
#include <ctype.h>
#include <fnmatch.h>

void words_add(Words *words, const char *word) {
  words->items = room_for_one_more(words->items, words->count, 2 * sizeof *words->items); // twice, for the NULL
  words->items[words->count++] = (char *)word;
  words->items[words->count] = NULL;
}

void words_add_all(Words *words, char *const *more) {
  for (; more && *more; more++) words_add(words, *more);
}

bool starts_with(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

bool matches_any_of(const char *word, const char *patterns, char separator) {
  for (const char *end;; patterns = end + 1) {
    end = strchrnul(patterns, separator);
    char *pattern = xstrndup(patterns, end - patterns);
    bool matched = *pattern && !fnmatch(pattern, word, 0);
    free(pattern);
    if (matched || !*end) return matched;
  }
}

bool parse_number(const char *text, int least, int most, int *number) {
  if (!text || !*text) return false;
  char *end;
  long value = strtol(text, &end, 10);
  if (*end || value < least || value > most) return false;
  *number = (int)value;
  return true;
}

bool is_name_character(char c) { return isalnum((unsigned char)c) || c == '_'; }

const char *after_word(const char *text, const char *name) {
  size_t length = strlen(name);
  for (const char *at = text; length && (at = strcasestr(at, name)); at += length)
    if ((at == text || !is_name_character(at[-1])) && !is_name_character(at[length])) return at + length;
  return NULL;
}
