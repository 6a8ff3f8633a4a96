// The names in one statement of the source, and the variables that they stand for.
#include "supervisor/symbols/variables.h"
#include <ctype.h>
#include <string.h>

enum { MAX_MENTIONS = 64 };

typedef struct {
  Symbols *symbols;
  CodeRef code;
  Scopes scopes;
  Language language;
  Variable found[MAX_MENTIONS];
  size_t count;
} Statement;

static bool find_declaration(Dwarf_Die *scope, const char *name, Dwarf_Die *found) {
  FOR_EACH_CHILD(child, scope) {
    if (dwarf_tag(&child) == DW_TAG_common_block && find_declaration(&child, name, found)) return true;
    const char *declared = is_variable(&child) ? die_text(&child, DW_AT_name) : NULL;
    if (!declared || strcmp(declared, name) != 0) continue;
    *found = child;
    return true;
  }
  return false;
}

// An inlined routine sees none of its caller's variables.
static bool find_variable(Statement *statement, const char *name, Dwarf_Die *found) {
  for (size_t i = statement->scopes.depth; i-- > 0;) {
    Dwarf_Die *scope = &statement->scopes.chain[i];
    if (find_declaration(scope, name, found) && !dwarf_hasattr(found, DW_AT_declaration)) return true;
    if (dwarf_tag(scope) != DW_TAG_lexical_block) break;
  }
  Dwarf_Die host;
  if (statement->language == LANGUAGE_FORTRAN && die_enclosing_function(statement->scopes.chain, &host) &&
      find_declaration(&host, name, found) && location_of(found, DW_AT_location, &(Viewpoint){0}).base == BASE_MODULE)
    return true;
  return static_named(statement->symbols, statement->code, name, found);
}

static void add_name(Statement *statement, const char *name, bool is_member) {
  for (size_t i = 0; i < statement->count; i++)
    if (!strcmp(statement->found[i].name, name) && (is_member || statement->found[i].type)) return;
  if (statement->count == MAX_MENTIONS) return;
  Variable *variable = &statement->found[statement->count++];
  Dwarf_Die die;
  if (is_member || !find_variable(statement, name, &die)) {
    strcpy(variable->name, name); // NOLINT(clang-analyzer-security.insecureAPI.strcpy): both have the same room
    return;
  }
  Viewpoint viewpoint = viewpoint_in(statement->scopes.chain, code_offset(statement->code));
  viewpoint.follows_fields = true;
  Location at = location_of(&die, DW_AT_location, &viewpoint);
  *variable = variable_from(statement->symbols, &die, at.base ? at : location_in_register(&die, viewpoint.pc));
}

static void scan_line(Statement *statement, const char *line) {
  bool is_fortran = statement->language == LANGUAGE_FORTRAN, is_member = false;
  for (const char *at = line; at && *at && (is_fortran ? *at != '!' : strncmp(at, "//", 2) != 0);) {
    char name[MAX_VARIABLE_NAME] = "";
    size_t length = 0;
    for (; isalnum((unsigned char)*at) || *at == '_'; at++)
      if (length + 1 < sizeof name) name[length++] = (char)(is_fortran ? tolower((unsigned char)*at) : *at);
    if (length && !isdigit((unsigned char)*name)) add_name(statement, name, is_member);
    if (length) continue;
    if (*at != ' ') is_member = is_fortran ? *at == '%' : *at == '.' || (*at == '>' && at > line && at[-1] == '-');
    if (*at == '"' || *at == '\'') at = strchr(at + 1, *at);
    if (at) at++;
  }
}

// From 1; 0 if the line assigns nothing outside its brackets.
static int64_t column_of_assignment(const char *line) {
  int depth = 0;
  for (const char *at = line; *at; at++) {
    depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    if (*at == '=' && !depth && at > line && at[1] != '=' && !strchr("=<>!", at[-1])) return at - line + 1;
  }
  return 0;
}

// What a statement assigns to is its first name, or the first after its condition.
static const char *past_condition(const char *line) {
  const char *at = line + strspn(line, " \t");
  if (strncasecmp(at, "if", 2) != 0 || at[2 + strspn(at + 2, " \t")] != '(') return line;
  for (int depth = 0; *at; at++) {
    depth += (*at == '(') - (*at == ')');
    if (*at == ')' && !depth) break;
  }
  return at;
}

bool mentions_list(Symbols *symbols, CodeRef code, TypeFacts *facts, VariableSink *sink, void *context) {
  Statement statement = {.symbols = symbols, .code = code};
  Image *image = image_of(symbols, code);
  if (image) scopes_at(symbols, image, code_offset(code), &statement.scopes);
  if (!statement.scopes.depth) return false;
  statement.language = die_language(&statement.scopes.chain[statement.scopes.depth - 1]);
  const SourceFrame *frame;
  symbols_frames(symbols, code, &frame);
  int first, last;
  if (!statement_lines(symbols, frame, statement.language, &first, &last)) return false;
  const char *own_line = symbols_source_line(symbols, frame->file, frame->line);
  facts->size = column_of_assignment(own_line);
  scan_line(&statement, past_condition(own_line));
  scan_line(&statement, own_line);
  for (int line = first; line <= last; line++)
    if (line != frame->line) scan_line(&statement, symbols_source_line(symbols, frame->file, line));
  for (size_t i = 0; i < statement.count; i++) sink(&statement.found[i], NULL, context);
  return true;
}
