// Questions that DWARF cannot answer, and a glance at the source can. Where the source is missing or hard to
// read, each gives the answer that leads to no change of mind: "may be in use", "cannot tell".
#include "supervisor/base/memory.h"
#include "supervisor/symbols/variables.h"
#include <ctype.h>
#include <string.h>

enum { MAX_STATEMENT_LINES = 24 };

// As after_word, but not in a comment that begins with `marker`.
static const char *after_code_word(const char *line, const char *name, const char *marker) {
  const char *rest = line ? after_word(line, name) : NULL, *comment = rest ? strstr(line, marker) : NULL;
  return comment && comment < rest ? NULL : rest;
}

// ---- Whether a variable is in use ----

// Of the frames that `code` stands for, that of the function which declares the variable; NULL if it is out of scope.
static const SourceFrame *frame_of(Symbols *symbols, CodeRef code, const Dwarf_Die *variable) {
  const SourceFrame *frames;
  size_t index = symbols_frames(symbols, code, &frames) - 1;
  Scopes scopes;
  scopes_at(symbols, image_of(symbols, code), code_offset(code), &scopes);
  for (size_t i = 0; i < scopes.depth; i++) {
    index -= dwarf_tag(&scopes.chain[i]) == DW_TAG_inlined_subroutine;
    FOR_EACH_CHILD(child, &scopes.chain[i]) {
      if (child.addr == variable->addr) return &frames[index];
    }
  }
  return NULL;
}

static bool has_branch(const char *line) {
  static const char *const words[] = {"if", "else", "case", "default", "return", "break", "continue", "goto", "throw"};
  for (size_t i = 0; i < COUNT_OF(words); i++)
    if (after_code_word(line, words[i], "//")) return true;
  return false;
}

// The optimiser shares a slot between paths that exclude one another. So there, a mention in a branch of its own counts
// only until the next branch or jump.
static bool c_has_mentioned(Symbols *symbols, const NamedVariable *declared, int reached, bool is_optimised) {
  const char *rest =
      after_code_word(symbols_source_line(symbols, declared->file, declared->line), declared->name, "//");
  if (!rest || after_word(rest, declared->name)) return true;
  if (!strchr(",;", rest[strcspn(rest, "=({,;")])) return true; // it has an initialiser
  bool in_this_branch = false, follows_branch = false;
  for (int number = declared->line + 1, depth = 0; number <= reached + MAX_STATEMENT_LINES; number++) {
    const char *line = symbols_source_line(symbols, declared->file, number);
    if (!line) break;
    bool branches = is_optimised && has_branch(line);
    if (after_code_word(line, declared->name, "//")) {
      if (!is_optimised || number >= reached || (depth <= 0 && !branches && !follows_branch)) return true;
      in_this_branch = true;
    }
    if (branches) in_this_branch = false;
    if (number >= reached && strchr(line, ';')) break;
    follows_branch = branches && !strchr(line, ';');
    for (; *line; line++) depth += (*line == '{') - (*line == '}');
  }
  return in_this_branch;
}

// Fixed form marks a continuation line in column 6.
static bool has_continuation_mark(const char *line) { return strspn(line, " ") == 5 && line[5]; }

static bool continues_previous(Symbols *symbols, const char *file, int number) {
  const char *previous = symbols_source_line(symbols, file, number - 1),
             *line = symbols_source_line(symbols, file, number);
  return previous && line && (strchr(previous, '&') || has_continuation_mark(line));
}

// Fortran passes a variable by naming it, so the statement being run must do so.
bool fortran_statement_names(Symbols *symbols, const SourceFrame *frame, const char *name) {
  const char *line = symbols_source_line(symbols, frame->file, frame->line);
  // gfortran gives some calls the first line of their program unit.
  if (!line || after_word(line, "program") || after_word(line, "subroutine") || after_word(line, "use")) return true;
  int number = frame->line;
  while (continues_previous(symbols, frame->file, number)) number--;
  do
    if (after_code_word(symbols_source_line(symbols, frame->file, number), name, "!")) return true;
  while (continues_previous(symbols, frame->file, ++number));
  return false;
}

bool fortran_file_names(Symbols *symbols, const char *file, int first_line, const char *name) {
  const char *line = symbols_source_line(symbols, file, first_line);
  if (!line || !name) return true;
  while (line && !after_code_word(line, name, "!")) line = symbols_source_line(symbols, file, ++first_line);
  return line;
}

// GCC lets an unnamed temporary borrow the slot of a variable that is in scope but has not been mentioned yet, and a
// pointer that was never assigned holds whatever an earlier call left there.
Liveness liveness_at(Symbols *symbols, CodeRef code, Dwarf_Die *variable) {
  NamedVariable declared = name_variable(symbols, variable, 0);
  if (!declared.file || !declared.name || dwarf_tag(variable) == DW_TAG_formal_parameter) return LIVENESS_LIVE;
  const SourceFrame *frame = frame_of(symbols, code, variable);
  if (!frame) return LIVENESS_UNUSED;
  Language language = die_language(variable);
  bool is_elsewhere = !frame->file || !frame->line || strcmp(frame->file, declared.file) != 0;
  if (language != LANGUAGE_FORTRAN && is_elsewhere) return LIVENESS_LIVE;
  if (language != LANGUAGE_FORTRAN && frame->line < declared.line) return LIVENESS_UNUSED;
  // C has next to no temporaries in memory.
  if (frame->line && !symbols_source_line(symbols, frame->file, frame->line))
    return language == LANGUAGE_C ? LIVENESS_LIVE : LIVENESS_NO_SOURCE;
  bool is_named = language == LANGUAGE_FORTRAN
                      ? fortran_statement_names(symbols, frame, declared.name)
                      : c_has_mentioned(symbols, &declared, frame->line, !code_is_unoptimised(symbols, code));
  return is_named ? LIVENESS_LIVE : LIVENESS_UNUSED;
}

static bool goes_on_from(Symbols *symbols, const char *file, int number, Language language) {
  if (language == LANGUAGE_FORTRAN) return continues_previous(symbols, file, number + 1);
  const char *line = symbols_source_line(symbols, file, number);
  if (!line || !symbols_source_line(symbols, file, number + 1)) return false;
  line += strspn(line, " \t");
  return *line && !strchr("#/*", *line) && !strpbrk(line, ";{}");
}

bool statement_lines(Symbols *symbols, const SourceFrame *frame, Language language, int *first, int *last) {
  *first = *last = frame->line;
  while (*first > frame->line - MAX_STATEMENT_LINES && goes_on_from(symbols, frame->file, *first - 1, language))
    --*first;
  while (*last < frame->line + MAX_STATEMENT_LINES && goes_on_from(symbols, frame->file, *last, language)) ++*last;
  return symbols_source_line(symbols, frame->file, frame->line);
}

// ---- The arguments of a Fortran call ----

typedef struct {
  FortranCall *call;
  char argument[MAX_VARIABLE_NAME];
  int depth;
  char quote;
  bool closed, doubtful;
} ArgumentScan;

static void end_argument(ArgumentScan *scan) {
  FortranCall *call = scan->call;
  if (call->argument_count == MAX_FORTRAN_ARGUMENTS) scan->doubtful = true;
  else if (scan->argument[0]) memcpy(call->arguments[call->argument_count++], scan->argument, sizeof scan->argument);
  memset(scan->argument, 0, sizeof scan->argument);
}

static void scan_arguments(ArgumentScan *scan, const char *text) {
  for (; *text && !scan->closed && (scan->quote || *text != '!'); text++) {
    char c = *text;
    bool is_inside = scan->depth > 0, is_separator = !scan->quote && scan->depth == 1 && (c == ',' || c == ')');
    if (scan->quote) scan->quote = c == scan->quote ? 0 : scan->quote;
    else if (c == '\'' || c == '"') scan->quote = c;
    else if (c == '(' || c == '[') scan->depth++;
    else if (c == ')' || c == ']') scan->closed = --scan->depth == 0;
    else if (c == '#' || (!is_inside && is_name_character(c))) scan->doubtful = true;
    size_t length = strlen(scan->argument);
    if (is_separator) end_argument(scan);
    else if (is_inside && !strchr(" \t&", c) && length + 1 < sizeof scan->argument) scan->argument[length] = c;
  }
}

// The part of a line that belongs to its statement. Fixed form marks a comment in column 1.
static const char *statement_text(const char *line, bool fixed_form) {
  if (!fixed_form || line[0] == '#') return line;
  if (strchr("cC*!", line[0])) return "";
  return has_continuation_mark(line) ? line + 6 : line;
}

static bool read_call(Symbols *symbols, const SourceFrame *frame, FortranCall *call) {
  const char *suffix = strrchr(frame->file, '.');
  bool fixed_form = suffix && (!strcasecmp(suffix, ".f") || !strcasecmp(suffix, ".for"));
  // gfortran may give any line of a continued statement.
  for (int first = frame->line; first > frame->line - MAX_STATEMENT_LINES; first--) {
    const char *line = symbols_source_line(symbols, frame->file, first);
    if (!line) return false;
    line = statement_text(line, fixed_form);
    const char *keyword = after_code_word(line, "call", "!"),
               *rest = keyword ? after_word(keyword, call->routine) : NULL;
    if (!rest) continue;
    ArgumentScan scan = {.call = call};
    int number = first;
    for (scan_arguments(&scan, rest); !scan.closed; scan_arguments(&scan, statement_text(line, fixed_form)))
      if (++number > first + MAX_STATEMENT_LINES || !(line = symbols_source_line(symbols, frame->file, number)))
        return false;
    return number >= frame->line && !scan.doubtful;
  }
  return false;
}

bool fortran_call_at(Symbols *symbols, CodeRef code, CodeRef callee, FortranCall *call) {
  const SourceFrame *caller, *binding;
  size_t depth = symbols_frames(symbols, callee, &binding);
  symbols_frames(symbols, code, &caller);
  // A routine of mpif.h is exported under its own name, or its profiling name, and up to two underscores. Those of
  // mpi_f08, where ierror is optional, have longer names that no statement spells.
  const char *exported = binding[depth - 1].mangled;
  if (!exported || !caller->file) return false;
  exported += !strncasecmp(exported, "pmpi", strlen("pmpi"));
  size_t length = strnlen(exported, sizeof call->routine - 1);
  while (length && exported[length - 1] == '_') length--;
  if (caller->line && !symbols_source_line(symbols, caller->file, caller->line)) symbols->unread_source = caller->file;
  *call = (FortranCall){0};
  memcpy(call->routine, exported, length);
  return read_call(symbols, caller, call);
}

static int64_t size_if_integer(Dwarf_Die *variable) {
  Dwarf_Die type;
  if (!type_beneath(variable, &type) || (dwarf_tag(&type) == DW_TAG_array_type && !type_beneath(&type, &type)))
    return 0;
  return die_number(&type, DW_AT_encoding) == DW_ATE_signed ? die_number(&type, DW_AT_byte_size) : 0;
}

static int64_t size_of_named(Scopes *scopes, const char *name, size_t length) {
  for (size_t i = scopes->depth; i-- > 0;) {
    FOR_EACH_CHILD(child, &scopes->chain[i]) {
      const char *declared = die_text(&child, DW_AT_name);
      if (declared && strlen(declared) == length && !strncasecmp(declared, name, length))
        return size_if_integer(&child);
    }
    if (dwarf_tag(&scopes->chain[i]) != DW_TAG_lexical_block) break; // an inlined routine sees none of its caller's
  }
  return 0;
}

// gfortran lists its options with its name. Of another compiler's constants nothing is known.
static int64_t size_of_constant(Dwarf_Die *routine) {
  Dwarf_Die unit;
  const char *producer = dwarf_diecu(routine, &unit, NULL, NULL) ? die_text(&unit, DW_AT_producer) : NULL;
  bool has_options = producer && strstr(producer, "GNU Fortran") && strstr(producer, " -g");
  return has_options && !strstr(producer, "integer-") ? (int64_t)sizeof(int32_t) : 0;
}

int64_t fortran_integer_size(Symbols *symbols, CodeRef code, const char *expression) {
  Scopes scopes;
  scopes_at(symbols, image_of(symbols, code), code_offset(code), &scopes);
  if (!scopes.depth || strlen(expression) + 1 == MAX_VARIABLE_NAME) return 0;
  int64_t widest = 0;
  for (const char *at = expression; *(at += strspn(at, "+-*/(),"));) {
    size_t length = 0;
    while (is_name_character(at[length])) length++;
    if (!length) return 0;
    int64_t size =
        strspn(at, "0123456789") == length ? size_of_constant(scopes.chain) : size_of_named(&scopes, at, length);
    if (!size) return 0;
    if (size > widest) widest = size;
    at += length;
  }
  return widest;
}

bool is_scalar_integer_in(Symbols *symbols, Dwarf_Die *module, const char *name) {
  NamedVariable declared = name_variable(symbols, module, 0);
  bool is_integer = false;
  const char *line;
  for (int number = declared.line + 1; (line = symbols_source_line(symbols, declared.file, number)); number++) {
    line += strspn(line, " \t");
    if (!strncasecmp(line, "contains", strlen("contains")) ||
        (!strncasecmp(line, "end", 3) && strcasestr(line, "module")))
      return is_integer;
    const char *rest = after_code_word(line, name, "!");
    if (!rest) continue;
    if (rest[strspn(rest, " \t")] == '(' || after_word(line, "dimension") || after_word(line, "equivalence")) break;
    is_integer |= !strncasecmp(line, "integer", strlen("integer"));
  }
  return false;
}
