#include "supervisor/symbols/quotes.h"
#include "supervisor/base/memory.h"
#include "supervisor/symbols/dies.h"
#include <ctype.h>

#define BLANKS " \t"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
enum { MAX_JOINED_LINES = 64, MAX_LINES_SEARCHED = 2000, FIXED_FORM_MARGIN = 6, TAB_WIDTH = 8 };

typedef enum { FORM_C, FORM_PYTHON, FORM_FREE, FORM_FIXED } Form;

typedef struct {
  Symbols *symbols;
  const char *file;
  Form form;
} Source;

static Form form_of(const char *file) {
  const char *suffix = strrchr(file, '.') ?: "";
  if (suffix[0] && tolower(suffix[1]) == 'f')
    return matches_any(suffix, ".[fF] .for .FOR .[fF]77 .ftn") ? FORM_FIXED
           : matches_any(suffix, ".[fF][0-9][0-9] .fpp")       ? FORM_FREE
                                                               : FORM_C;
  return strcmp(suffix, ".py") ? FORM_C : FORM_PYTHON;
}

bool is_fortran_source(const char *file) { return form_of(file) >= FORM_FREE; }

// ---- One line ----

// How many columns the mark of a fixed-form continuation line takes; 0 if there is none.
static size_t continuation_mark(const char *line) {
  if (line[0] == '\t' && line[1] >= '1' && line[1] <= '9') return 2;
  return strspn(line, " ") == FIXED_FORM_MARGIN - 1 && !strchr("0\t", line[5]) ? FIXED_FORM_MARGIN : 0;
}

static size_t length_before_comment(const char *line, Form form) {
  const char *at = line;
  for (char quote = 0; *at; at++) {
    if (quote && *at == '\\' && form < FORM_FREE && at[1]) at++;
    else if (quote) quote = *at == quote ? 0 : quote;
    else if (*at == '"' || *at == '\'') quote = *at;
    else if (form != FORM_C) {
      if (*at == (form == FORM_PYTHON ? '#' : '!')) break;
    } else if (starts_with(at, "//")) break;
    else if (starts_with(at, "/*")) {
      const char *end = strstr(at + 2, "*/");
      if (!end || !end[2 + strspn(end + 2, BLANKS)]) break;
      at = end + 1;
    } else if (starts_with(at, "*/")) return 0;
  }
  return (size_t)(at - line);
}

static char *code_in(const char *line, Form form) {
  if (!line || (form == FORM_FIXED && strchr("cC*", *line))) return xstrdup("");
  if (form == FORM_FIXED) line += continuation_mark(line);
  line += strspn(line, BLANKS);
  size_t length = *line == '#' ? 0 : length_before_comment(line, form);
  while (length && strchr(BLANKS, line[length - 1])) length--;
  return xstrndup(line, length);
}

char *code_of_line(const char *file, const char *line) { return code_in(line, form_of(file ?: "")); }

static const char *line_at(const Source *source, int number) {
  return symbols_source_line(source->symbols, source->file, number);
}
static char *code_at(const Source *source, int number) { return code_in(line_at(source, number), source->form); }

static char last_of(const char *code) { return (char)(*code ? code[strlen(code) - 1] : 0); }

bool begins_with_word(const char *code, const char *words) {
  char *word = xstrndup(code, strspn(code, NAME_LETTERS));
  for (char *letter = word; *letter; letter++) *letter = (char)tolower(*letter);
  bool begins = matches_any(word, words);
  free(word);
  return begins;
}

// ---- Statements ----

// The nearest line in that direction that holds code, or 0.
static int next_code_line(const Source *source, int number, int step, int tries) {
  while (tries-- && line_at(source, number += step)) {
    char *code = code_at(source, number);
    bool found = *code;
    free(code);
    if (found) return number;
  }
  return 0;
}

// Only Fortran's statements are followed over comments.
static int next_part(const Source *source, int number, int step) {
  return next_code_line(source, number, step, source->form >= FORM_FREE ? MAX_JOINED_LINES : 1);
}

static bool expression_goes_on(const char *upper, const char *lower) {
  char last = last_of(upper);
  if (strchr(",([=+-*/&|?<\\", last) || (last == '"' && *lower == '"') || strchr(",)]", *lower)) return true;
  bool is_complete = strchr(";{}:", last) || begins_with_word(upper, "if else for while do");
  return !is_complete && strchr("+-*/&|?:<>.=", *lower);
}

static bool goes_on(const Source *source, int upper_number, int lower_number) {
  if (!upper_number || !lower_number) return false;
  char *upper = code_at(source, upper_number), *lower = code_at(source, lower_number);
  bool joined =
      *upper && *lower &&
      (source->form < FORM_FREE
           ? expression_goes_on(upper, lower)
           : last_of(upper) == '&' || (source->form == FORM_FIXED && continuation_mark(line_at(source, lower_number))));
  free(upper);
  free(lower);
  return joined;
}

static int first_line_of(const Source *source, int line) {
  int first = line;
  for (int above; line - first < MAX_JOINED_LINES && goes_on(source, above = next_part(source, first, -1), first);)
    first = above;
  return first;
}

static char *joined_lines(const Source *source, int first, int last) {
  char *text = xstrdup(""), mark = source->form >= FORM_FREE ? '&' : '\\';
  for (int number = first; number <= last; number++) {
    char *code = code_at(source, number), *start = code + (*code == mark);
    size_t length = strlen(start += strspn(start, BLANKS));
    while (length && (start[length - 1] == mark || strchr(BLANKS, start[length - 1]))) start[--length] = '\0';
    bool spaced = *text && length && last_of(text) != '(' && !strchr(",)", *start);
    text = reconcat(text, text, spaced ? " " : "", start, NULL);
    free(code);
  }
  return text;
}

Statement statement_at(Symbols *symbols, const char *file, int line) {
  const char *text = symbols_source_line(symbols, file, line);
  if (!text) return (Statement){NULL, line, line};
  Source source = {symbols, file, form_of(file)};
  int first = first_line_of(&source, line), last = line;
  for (int below; last - line < MAX_JOINED_LINES && goes_on(&source, last, below = next_part(&source, last, 1));)
    last = below;
  return (Statement){first == last ? xstrdup(text + strspn(text, BLANKS)) : joined_lines(&source, first, last), first,
                     last};
}

uint64_t hash_neighbours(uint64_t hash, Symbols *symbols, const char *file, int line) {
  if (!symbols_source_line(symbols, file, line)) return hash;
  Source source = {symbols, file, form_of(file)};
  for (int step = -1; step <= 1; step += 2) {
    char *code = code_at(&source, next_code_line(&source, line, step, MAX_JOINED_LINES));
    hash = hash_text(hash, code);
    free(code);
  }
  return hash;
}

// ---- Blocks ----

// A Fortran label counts as indentation.
static int indentation_of(const char *line) {
  int width = 0;
  for (; *line && strchr(BLANKS "0123456789", *line); line++)
    width = *line == '\t' ? (width / TAB_WIDTH + 1) * TAB_WIDTH : width + 1;
  return width;
}

static bool begins_loop(const char *code) {
  code += strspn(code, BLANKS "0123456789");
  const char *after_name = code + strspn(code, NAME_LETTERS BLANKS);
  if (*after_name == ':' && after_name[1] != ':') code = after_name + 1 + strspn(after_name + 1, BLANKS);
  return begins_with_word(code, "for while do forall");
}

int enclosing_loop(Symbols *symbols, const char *file, int line) {
  if (!symbols_source_line(symbols, file, line)) return 0;
  Source source = {symbols, file, form_of(file)};
  int depth = INT32_MAX, found = 0;
  for (int number = first_line_of(&source, line); number > 0 && depth > 0 && !found; number--) {
    int indentation = indentation_of(line_at(&source, number));
    if (line - number > MAX_LINES_SEARCHED) break;
    if (indentation >= depth) continue;
    char *code = code_at(&source, number);
    if (code[strspn(code, "{}")] && first_line_of(&source, number) == number) {
      depth = indentation;
      if (begins_loop(code)) found = number;
    }
    free(code);
  }
  return found;
}

// The last statement that lies directly in the body which begins at or after `line`; NULL if the body is not found.
static char *last_statement_of_body(const Source *source, int line) {
  char *statement = xstrdup("");
  bool ended = true;
  for (int number = line, depth = 0, parentheses = 0; number < line + MAX_LINES_SEARCHED; number++) {
    char *code = code_at(source, number);
    for (const char *at = code; *at; at++) {
      if (*at == '}' && depth == 1) return free(code), statement;
      if (depth > 0 && ended && *at != ' ') *statement = '\0', ended = false;
      if (depth > 0 && !ended) statement = reconcat(statement, statement, (char[]){*at, '\0'}, NULL);
      depth += (*at == '{') - (*at == '}');
      parentheses += (*at == '(') - (*at == ')');
      ended |= depth == 1 && !parentheses && (*at == ';' || *at == '}');
    }
    free(code);
  }
  free(statement);
  return NULL;
}

bool lacks_return(Symbols *symbols, CodeRef code) {
  Image *image = image_of(symbols, code);
  Scopes scopes = {0};
  Dwarf_Die result, *function = scopes.chain;
  if (image) scopes_at(symbols, image, code_offset(code), &scopes);
  if (!scopes.depth || die_language(function) != LANGUAGE_OTHER || !die_follow(function, DW_AT_type, &result) ||
      !strcmp(die_text(function, DW_AT_name) ?: "main", "main"))
    return false;
  Source source = {symbols, die_file(symbols, function, DW_AT_decl_file), FORM_C};
  char *last = last_statement_of_body(&source, (int)die_number(function, DW_AT_decl_line));
  // A loop that counts may run out, whatever returns it holds.
  bool lacks =
      last && ((begins_with_word(last, "for") && !strstr(last, ";;")) ||
               !(strstr(last, "return") || strstr(last, "throw") || strstr(last, "exit") || strcasestr(last, "abort")));
  free(last);
  return lacks;
}

static bool hands_on(const char *code, const char *name) {
  const char *after = after_word(code, name), *equals = strchr(code, '=');
  return after &&
         (after_word(code, "return") || (equals && after_word(equals, name) && after_word(equals, name)[0] == ';'));
}

bool keeps_result_local(Symbols *symbols, const char *file, int line) {
  Statement statement = statement_at(symbols, file, line);
  Source source = {symbols, file, statement.text ? form_of(file) : FORM_FREE};
  // Only a declaration shows that the name is local: two words, and nothing but stars between them.
  size_t length = source.form == FORM_C ? strspn(statement.text, NAME_LETTERS BLANKS "*:") : 0, start;
  bool is_local = length && statement.text[length] == '=' && !begins_with_word(statement.text, "static");
  while (length && strchr(BLANKS, statement.text[length - 1])) length--;
  for (start = length; start && is_name_character(statement.text[start - 1]);) start--;
  is_local = is_local && start && is_name_character(statement.text[0]);
  char *name = xstrndup(is_local ? statement.text + start : "", length - start);
  for (int number = line + 1; is_local && line_at(&source, number) && *line_at(&source, number) != '}'; number++) {
    char *code = code_at(&source, number);
    is_local = !hands_on(code, name) && number - line < MAX_LINES_SEARCHED;
    free(code);
  }
  is_local = is_local && !hands_on(strchr(statement.text, ';') ?: "", name);
  free(name);
  free(statement.text);
  return is_local;
}

// Whether a name in the list, as in "(a, grid%b, stat=error)", is a word of the statement.
static bool names_one_of(const char *statement, const char *list) {
  while (*(list += strcspn(list, NAME_LETTERS))) {
    char *name = xstrndup(list, strspn(list, NAME_LETTERS));
    list += strlen(name);
    bool named = strchr(",)", list[strspn(list, BLANKS)]) && after_word(statement, name);
    free(name);
    if (named) return true;
  }
  return false;
}

int earlier_deallocation(Symbols *symbols, const char *file, int line) {
  Statement use = statement_at(symbols, file, line);
  Source source = {symbols, file, use.text ? form_of(file) : FORM_C};
  int found = 0;
  bool searching = source.form >= FORM_FREE;
  for (int number = use.first - 1; searching && number > 0 && line - number < MAX_LINES_SEARCHED; number--) {
    char *code = code_at(&source, number);
    const char *list = after_word(code, "deallocate");
    if (list && names_one_of(use.text, list)) found = number;
    searching = !found && !after_word(code, "subroutine") && !after_word(code, "function");
    free(code);
  }
  free(use.text);
  return found;
}
