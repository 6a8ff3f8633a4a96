// words.h: lists of words, and tests on one word.
#pragma once
#include <stdbool.h>
#include <stddef.h>

// Zero is the empty list. `items` ends in NULL once a word is added. The list does not own its words.
typedef struct {
  char **items;
  size_t count;
} Words;

void words_add(Words *words, const char *word);
void words_add_all(Words *words, char *const *more); // `more` ends in NULL, or is NULL

bool starts_with(const char *text, const char *prefix);
// Whether `word` matches one of the shell patterns in `patterns`, which `separator` divides.
bool matches_any_of(const char *word, const char *patterns, char separator);
static inline bool matches_any(const char *word, const char *patterns) { return matches_any_of(word, patterns, ' '); }
// False unless all of `text` is a decimal number in the range. `text` may be NULL.
bool parse_number(const char *text, int least, int most, int *number);
bool is_name_character(char c);
// Where `name` first ends as a whole word, in any case; NULL if it does not occur.
const char *after_word(const char *text, const char *name);
