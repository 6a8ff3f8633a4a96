// What the source says of a load or a store: whether it may be atomic, and which variable its statement sets.
// An atomic access is a plain move, and compilers give it a line only roughly, so every sign of one counts.
#include "supervisor/base/memory.h"
#include "supervisor/symbols/variables.h"
#include <ctype.h>
#include <regex.h>

enum { MAX_STATEMENT = 2048 };

typedef enum {
  ATOMIC_WORD,
  ATOMIC_FILE,
  DIRECTIVE,
  ATOMIC_DIRECTIVE,
  MOVE_DIRECTIVE,
  FLUSH_DIRECTIVE,
  SIMD_DIRECTIVE,
  ORDERING,
  WAIT,
  WAITING,
  WINDOW_SYNC,
  OPEN_LOOP,
  MACRO,
  WHOLE_STATEMENT,
  LONE_MACRO,
  PATTERNS
} Pattern;

static bool matches(Pattern pattern, const char *text) {
  static const char *const sources[PATTERNS] = {
      [ATOMIC_WORD] = "atomic|volatile|__sync_|_once *\\(|_acquire *\\(|_release *\\(",
      [ATOMIC_FILE] = "atomic[^/]*$|/shared_ptr[^/]*$|/(one)?tbb/",
      [DIRECTIVE] = "^[ \t]*(#[ \t]*pragma[ \t]+|[!c*]\\$)omp",
      [ATOMIC_DIRECTIVE] = "omp[ \t]+atomic",
      [MOVE_DIRECTIVE] = "omp[ \t]+atomic.*(read|write)",
      [FLUSH_DIRECTIVE] = "omp[ \t]+flush",
      [SIMD_DIRECTIVE] = "omp.*simd",
      [ORDERING] = "omp.*(flush|seq_cst|acq|release|mem_order)|_atomic|atomic_|atomic *<|__sync_|asm",
      [WAIT] = "(^|[^a-z0-9_])while[ \t]*\\(",
      [WAITING] = "\\)[ \t]*(;|\\{[ \t]*\\})[ \t]*$|^[ \t]*(;|\\}|end[ \t]*do)|flush|yield|sleep|pause|relax",
      [WINDOW_SYNC] = "win_sync|\\.sync *\\(",
      [OPEN_LOOP] = "(^|[^a-z0-9_])(while|break|exit|goto)([^a-z0-9_]|$)",
      [MACRO] = "^[ \t]*#[ \t]*define[ \t]",
      [WHOLE_STATEMENT] = "[;}][ \t]*$",
      [LONE_MACRO] = "^[ \t]*[a-z0-9_]+[ \t]*(\\([^()]*\\))?[ \t]*$",
  };
  static regex_t compiled[PATTERNS];
  static bool is_compiled[PATTERNS];
  if (!is_compiled[pattern])
    is_compiled[pattern] = !regcomp(&compiled[pattern], sources[pattern], REG_EXTENDED | REG_ICASE | REG_NOSUB);
  return text && is_compiled[pattern] && !regexec(&compiled[pattern], text, 0, NULL, 0);
}

// ---- Statements ----

typedef struct {
  Symbols *symbols;
  const char *file;
  bool is_fortran;
  char text[MAX_STATEMENT];
} Statement;

static const char *line_of(const Statement *statement, int line) {
  return symbols_source_line(statement->symbols, statement->file, line);
}

// Without comments and literals, but for that of _Pragma.
static void append_line(Statement *statement, const char *line) {
  size_t length = strlen(statement->text);
  bool is_directive = matches(DIRECTIVE, line);
  for (const char *at = line; at && *at && length + 2 < MAX_STATEMENT; at = at ? at + 1 : NULL) {
    if (statement->is_fortran ? *at == '!' && !is_directive : starts_with(at, "//")) break;
    if (*at == '"' && !strstr(line, "_Pragma")) at = strchr(at + 1, '"');
    else if (!statement->is_fortran && starts_with(at, "/*"))
      at = strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 1 : NULL;
    else statement->text[length++] = (char)(statement->is_fortran ? tolower((unsigned char)*at) : *at);
  }
  if (length + 1 < MAX_STATEMENT) statement->text[length++] = ' ';
  statement->text[length] = '\0';
}

// Copies the next name in `text`, and returns what follows it; NULL if there is none.
static const char *next_name(const char *text, char name[MAX_VARIABLE_NAME]) {
  while (*text && !is_name_character(*text)) text++;
  size_t length = 0;
  for (; is_name_character(*text); text++)
    if (length + 1 < MAX_VARIABLE_NAME) name[length++] = *text;
  name[length] = '\0';
  return length ? text : NULL;
}

static bool has_name(const Words *names, const char *text) {
  char name[MAX_VARIABLE_NAME];
  while ((text = next_name(text, name)))
    for (size_t i = 0; i < names->count; i++)
      if (!strcmp(names->items[i], name)) return true;
  return false;
}

// ---- The names in a unit that stand for something atomic or volatile ----

static bool is_atomic_type(Dwarf_Die *typed) {
  Dwarf_Die type = *typed;
  for (int depth = 0; depth < MAX_NESTING && die_follow(&type, DW_AT_type, &type); depth++)
    if (dwarf_tag(&type) == DW_TAG_volatile_type || dwarf_tag(&type) == DW_TAG_atomic_type) return true;
  return false;
}

static void add_atomic_variables(Symbols *symbols, Dwarf_Die *scope, int depth, Words *names) {
  FOR_EACH_CHILD(child, scope) {
    const char *name = is_variable(&child) || dwarf_tag(&child) == DW_TAG_member ? die_text(&child, DW_AT_name) : NULL;
    if (name && is_atomic_type(&child) && !has_name(names, name)) APPEND(names->items, names->count, (char *)name);
    if (depth < MAX_NESTING) add_atomic_variables(symbols, &child, depth + 1, names);
  }
}

static bool may_ask_for_order(const Statement *in_file) {
  for (int line = 1; line_of(in_file, line); line++)
    if (matches(ORDERING, line_of(in_file, line))) return true;
  return false;
}

static void add_atomic_macros(Statement *in_file, Words *names, Words *statements) {
  for (int line = 1; line_of(in_file, line); line++) {
    if (!strstr(line_of(in_file, line), "define") || !matches(MACRO, line_of(in_file, line))) continue;
    *in_file->text = '\0';
    append_line(in_file, line_of(in_file, line));
    while (strchr(line_of(in_file, line), '\\') && line_of(in_file, line + 1))
      append_line(in_file, line_of(in_file, ++line));
    char name[MAX_VARIABLE_NAME];
    const char *body = next_name(next_name(in_file->text, name) ?: "", name);
    if (!body || !(matches(ATOMIC_WORD, body) || has_name(names, body))) continue;
    char *kept = (char *)symbols_keep(in_file->symbols, xstrdup(name));
    APPEND(names->items, names->count, kept);
    if (matches(WHOLE_STATEMENT, body)) APPEND(statements->items, statements->count, kept);
  }
}

static Words *keep_names(Symbols *symbols, Words names) {
  Words *kept = symbols_alloc(symbols, sizeof names);
  *kept = (Words){.items = symbols_alloc(symbols, (names.count + 1) * sizeof(char *)), .count = names.count};
  for (size_t i = 0; i < names.count; i++) kept->items[i] = names.items[i];
  free(names.items);
  return kept;
}

static void find_atomic_names(Symbols *symbols, Unit *unit) {
  Words names = {0}, statements = {0};
  add_atomic_variables(symbols, &unit->tree, 0, &names);
  Dwarf_Files *files;
  size_t count;
  for (size_t i = dwarf_getsrcfiles(&unit->lines, &files, &count) ? 0 : count; i-- > 0;) {
    Statement in_file = {.symbols = symbols,
                         .file = unit_path(symbols, &unit->lines, dwarf_filesrc(files, i, NULL, NULL))};
    if (!in_file.file || starts_with(in_file.file, "/usr/")) continue;
    add_atomic_macros(&in_file, &names, &statements);
    unit->may_ask_for_order = unit->may_ask_for_order || may_ask_for_order(&in_file);
  }
  unit->atomic_names = keep_names(symbols, names);
  unit->statement_macros = keep_names(symbols, statements);
}

// Such a line has no semicolon, and so looks like the start of the next statement.
static bool stands_apart(const Unit *unit, const char *line) {
  return matches(DIRECTIVE, line) || (matches(LONE_MACRO, line) && has_name(unit->statement_macros, line));
}

// ---- OpenMP's atomic construct ----

// A capture has two statements, and braces.
static bool follows_atomic_directive(const Statement *statement, int line) {
  for (int back = 1; back <= 3; back++) {
    const char *earlier = line_of(statement, line - back);
    if (matches(ATOMIC_DIRECTIVE, earlier)) return back == 1 || strcasestr(earlier, "capture");
  }
  return false;
}

// Once optimised, an instruction may have any line of its function.
static bool function_has(Pattern directive, const Statement *statement, Unit *unit, Dwarf_Die *function) {
  Dwarf_Lines *rows;
  size_t count;
  if (dwarf_getsrclines(&unit->lines, &rows, &count)) return false;
  for (size_t i = 0; i < count; i++) {
    Dwarf_Line *row = dwarf_onesrcline(rows, i);
    Dwarf_Addr address;
    int line;
    if (dwarf_lineaddr(row, &address) || dwarf_haspc(function, address) != 1 || dwarf_lineno(row, &line)) continue;
    for (int near = line - 1; near <= line + 1; near++)
      if (matches(directive, line_of(statement, near))) return true;
  }
  return false;
}

static bool is_near(const Statement *statement, int line, Pattern pattern) {
  enum { REACH = 3 };
  for (int near = line - REACH; near <= line + REACH; near++)
    if (matches(pattern, line_of(statement, near))) return true;
  return false;
}

// Older codes wait for a plain variable in a loop that flushes.
static bool may_pass_flags(const Statement *statement, Scopes *scopes) {
  return function_has(MOVE_DIRECTIVE, statement, scopes->unit, scopes->chain) ||
         (function_has(FLUSH_DIRECTIVE, statement, scopes->unit, scopes->chain) &&
          function_has(WAIT, statement, scopes->unit, scopes->chain));
}

// ---- The variable that is set ----

static const char *skip_subscripts_back(const char *start, const char *at) {
  for (int depth = 0; at > start && (depth || strchr(")] \t", at[-1])); at--)
    depth += (at[-1] == ')' || at[-1] == ']') - (at[-1] == '(' || at[-1] == '[');
  return at;
}

// The last assignment or increment outside parentheses; in the head of a loop, the first.
static const char *find_assignment(const char *text) {
  const char *found = NULL, *inner = NULL;
  int depth = 0;
  for (const char *at = text + 1; *at; at++) {
    depth += (at[-1] == '(' || at[-1] == '[') - (at[-1] == ')' || at[-1] == ']');
    bool assigns = *at == '=' && at[1] != '=' && at[1] != '>' && !strchr("=<>!", at[-1]);
    if (!assigns && !starts_with(at, "++") && !starts_with(at, "--")) continue;
    if (depth <= 0 && found) return NULL; // there is no telling which
    if (depth <= 0) found = at;
    else if (!inner) inner = at;
  }
  return found ?: inner;
}

static unsigned describe_target(const char *text, char name[MAX_VARIABLE_NAME]) {
  const char *sign = find_assignment(text);
  if (!sign) return 0;
  bool is_compound = *sign == '=' && strchr("+-*/|&^", sign[-1]);
  const char *after = sign - is_compound, *end = skip_subscripts_back(text, after), *start = end;
  while (start > text && is_name_character(start[-1])) start--;
  if (start == end && *sign != '=') end = after = next_name(start = sign, name) ?: sign;
  else next_name(start, name);
  if (start == end) return *name = '\0';
  bool is_scalar = !strpbrk(end, "([") || (strpbrk(end, "([") > after && *end != '[');
  bool accumulates = is_compound || *sign != '=' || has_name(&(Words){.items = &name, .count = 1}, sign);
  return (is_scalar ? ACCESS_SETS_SCALAR : 0) | (accumulates ? ACCESS_ACCUMULATES : 0);
}

static bool is_saved_local(Scopes *scopes, const char *name) {
  for (size_t i = 0; i < scopes->depth; i++) {
    Dwarf_Die scope = scopes->chain[i];
    do {
      FOR_EACH_CHILD(child, &scope) {
        if (dwarf_tag(&child) == DW_TAG_variable && !strcmp(die_text(&child, DW_AT_name) ?: "", name) &&
            location_of(&child, DW_AT_location, &(Viewpoint){0}).base == BASE_MODULE)
          return true;
      }
    } while (dwarf_hasattr(&scope, DW_AT_abstract_origin) && dwarf_tag(&scope) != DW_TAG_lexical_block &&
             die_follow(&scope, DW_AT_abstract_origin, &scope) && !dwarf_hasattr(&scope, DW_AT_abstract_origin));
  }
  return false;
}

unsigned access_describe(Symbols *symbols, CodeRef code, TypeFacts *facts) {
  const SourceFrame *frame;
  size_t frames = symbols_frames(symbols, code, &frame);
  facts->size = (int64_t)(frame->line ? hash_number(hash_text(0, frame->file), frame->line)
                                      : hash_text(code_module(code), frame->mangled ?: ""));
  for (size_t i = 0; i < frames; i++)
    if (matches(ATOMIC_FILE, frame[i].file) && starts_with(frame[i].file, "/usr/")) return ACCESS_IS_ATOMIC;
  Scopes scopes = {0};
  Image *image = image_of(symbols, code);
  if (image) scopes_at(symbols, image, code_offset(code), &scopes);
  if (!scopes.depth) return 0;
  Language language = die_language(&scopes.chain[scopes.depth - 1]);
  Statement statement = {symbols, frame->file, .is_fortran = language == LANGUAGE_FORTRAN};
  int first, last;
  if (!statement_lines(symbols, frame, language, &first, &last)) return 0;
  if (!scopes.unit->atomic_names) find_atomic_names(symbols, scopes.unit);
  while (first < frame->line && stands_apart(scopes.unit, line_of(&statement, first))) first++;
  for (int line = first; line <= last; line++) append_line(&statement, line_of(&statement, line));

  unsigned result = ACCESS_HAS_SOURCE | (statement.is_fortran ? ACCESS_IN_FORTRAN : 0);
  if (has_name(scopes.unit->atomic_names, statement.text) || matches(ATOMIC_WORD, statement.text) ||
      follows_atomic_directive(&statement, first))
    result |= ACCESS_IS_ATOMIC | (scopes.unit->may_ask_for_order ? 0 : ACCESS_IS_RELAXED);
  else if (may_pass_flags(&statement, &scopes)) result |= ACCESS_NEAR_ATOMIC;
  if (function_has(SIMD_DIRECTIVE, &statement, scopes.unit, scopes.chain)) result |= ACCESS_NEAR_SIMD;
  const char *line = line_of(&statement, frame->line);
  if (matches(WAIT, line) && (matches(WAITING, line) || matches(WAITING, line_of(&statement, frame->line + 1))))
    result |= ACCESS_SPINS;
  if (matches(WAIT, line) ||
      (is_near(&statement, frame->line, WINDOW_SYNC) && is_near(&statement, frame->line, OPEN_LOOP)))
    result |= ACCESS_MAY_POLL;
  if (!matches(DIRECTIVE, line)) result |= describe_target(statement.text, facts->name);
  return result | (is_saved_local(&scopes, facts->name) ? ACCESS_SETS_SAVED_LOCAL : 0);
}
