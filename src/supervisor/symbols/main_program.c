// What a piece of code is to a Fortran main program, whose variables last until the process ends.
#include "supervisor/symbols/variables.h"
#include <limits.h>
#include <string.h>

enum { HOLDS_POINTER = 1, HOLDS_ALLOCATABLE = 2, MAX_TYPE_DEPTH = 8 };

// DWARF does not tell a scalar that is allocatable from a pointer.
static unsigned storage_held_by(Dwarf_Die *typed, int depth) {
  Dwarf_Die type;
  if (depth == MAX_TYPE_DEPTH || !type_beneath(typed, &type)) return 0;
  if (dwarf_tag(&type) == DW_TAG_pointer_type || dwarf_hasattr(&type, DW_AT_associated)) return HOLDS_POINTER;
  unsigned held = (dwarf_hasattr(&type, DW_AT_allocated) ? HOLDS_ALLOCATABLE : 0) | storage_held_by(&type, depth + 1);
  FOR_EACH_CHILD(member, &type) {
    if (dwarf_tag(&member) == DW_TAG_member) held |= storage_held_by(&member, depth + 1);
  }
  return held;
}

// An inlined scope may leave out the variables that were optimised away.
static Dwarf_Die declaration_of(Dwarf_Die *scope) {
  Dwarf_Die origin;
  return die_follow(scope, DW_AT_abstract_origin, &origin) ? origin : *scope;
}

// The line of the main program's first internal procedure if `routine` is one of them, or else 0.
static int start_of_internal_procedures(Dwarf_Die *program, const Dwarf_Die *routine) {
  int first = INT_MAX;
  bool is_internal = false;
  FOR_EACH_CHILD(child, program) {
    if (dwarf_tag(&child) != DW_TAG_subprogram) continue;
    int line = (int)die_number(&child, DW_AT_decl_line);
    if (line < first) first = line;
    is_internal |= child.addr == routine->addr;
  }
  return is_internal ? first : 0;
}

static bool returns_pointers(Dwarf_Die *routine) {
  unsigned held = storage_held_by(routine, 0);
  FOR_EACH_CHILD(child, routine) {
    if (dwarf_tag(&child) == DW_TAG_formal_parameter) held |= storage_held_by(&child, 0);
  }
  return held & HOLDS_POINTER;
}

static bool sets_pointers_of_host(Symbols *symbols, Dwarf_Die *program, int first_line) {
  const char *file = die_file(symbols, program, DW_AT_decl_file);
  FOR_EACH_CHILD(child, program) {
    if (dwarf_tag(&child) == DW_TAG_variable && storage_held_by(&child, 0) & HOLDS_POINTER &&
        fortran_file_names(symbols, file, first_line, die_text(&child, DW_AT_name)))
      return true;
  }
  return false;
}

static unsigned storage_named(Symbols *symbols, CodeRef code, Dwarf_Die *scope) {
  const SourceFrame *statement;
  symbols_frames(symbols, code, &statement);
  Dwarf_Die declaration = declaration_of(scope);
  unsigned held = 0;
  FOR_EACH_CHILD(child, &declaration) {
    const char *name = die_text(&child, DW_AT_name);
    bool is_variable = dwarf_tag(&child) == DW_TAG_variable || dwarf_tag(&child) == DW_TAG_formal_parameter;
    if (is_variable && name && fortran_statement_names(symbols, statement, name)) held |= storage_held_by(&child, 0);
  }
  return held;
}

static unsigned storage_named_in(Symbols *symbols, CodeRef code, Scopes *scopes, size_t outermost) {
  unsigned held = 0;
  for (size_t i = outermost; i < scopes->depth; i++) held |= storage_named(symbols, code, &scopes->chain[i]);
  return held;
}

// The optimiser keeps no place for most of these variables, so only their declarations can tell. It holds if the
// statement fills a pointer, and the routine that the main program called has no way to pass a pointer back.
static bool fills_local_pointer(Symbols *symbols, CodeRef code, Scopes *scopes, size_t program_at, size_t routine_at) {
  Dwarf_Die program = declaration_of(&scopes->chain[program_at]), routine = declaration_of(&scopes->chain[routine_at]);
  int first_line = start_of_internal_procedures(&program, &routine);
  if (returns_pointers(&routine) || (first_line && sets_pointers_of_host(symbols, &program, first_line))) return false;
  unsigned of_host = first_line ? storage_named(symbols, code, &program) : 0;
  return (of_host | storage_named_in(symbols, code, scopes, routine_at)) == HOLDS_POINTER;
}

// gfortran passes an array result as a hidden argument.
static unsigned storage_returned_by(Dwarf_Die *function) {
  Dwarf_Die declaration = declaration_of(function);
  unsigned held = storage_held_by(&declaration, 0);
  FOR_EACH_CHILD(child, &declaration) {
    if (dwarf_tag(&child) == DW_TAG_formal_parameter && dwarf_hasattr(&child, DW_AT_artificial))
      held |= storage_held_by(&child, 0);
  }
  return held;
}

static MainProgramCode judge_procedure(Symbols *symbols, CodeRef code, Scopes *scopes) {
  unsigned named = storage_named_in(symbols, code, scopes, 0), returned = storage_returned_by(scopes->chain);
  if (named == HOLDS_ALLOCATABLE || (!named && returned == HOLDS_ALLOCATABLE)) return CODE_FOR_ALLOCATABLE;
  return returned & HOLDS_POINTER ? CODE_FOR_RESULT : CODE_ELSEWHERE;
}

// GCC lists its options with its name, and the last -O counts. Any other compiler may have optimised.
static bool is_unoptimised(Dwarf_Die *function) {
  Dwarf_Die unit;
  const char *producer = dwarf_diecu(function, &unit, NULL, NULL) ? die_text(&unit, DW_AT_producer) : NULL;
  if (!producer || !strstr(producer, "GNU Fortran") || !strstr(producer, " -g")) return false;
  bool unoptimised = true;
  for (const char *at = producer; (at = strstr(at, " -O")); at++) unoptimised = at[strlen(" -O")] == '0';
  return unoptimised;
}

static MainProgramCode judge_by_symbol(const Span *symbol, bool has_dwarf) {
  static const char *const library_prefixes[] = {"_gfortran", "_Fortran", "_ZN7Fortran7runtime", "for_alloc"};
  if (!symbol) return has_dwarf ? CODE_ELSEWHERE : CODE_UNKNOWN;
  const char *name = symbol->detail;
  if (!strcmp(name, "MAIN__") || !strcmp(name, "_QQmain") || (!has_dwarf && !strcmp(name, "main"))) return CODE_OF_MAIN;
  for (size_t i = 0; i < sizeof library_prefixes / sizeof *library_prefixes; i++)
    if (!strncmp(name, library_prefixes[i], strlen(library_prefixes[i]))) return CODE_OF_LIBRARY;
  return CODE_ELSEWHERE;
}

MainProgramCode main_program_code(Symbols *symbols, CodeRef code) {
  Image *image = image_of(symbols, code);
  if (!image) return CODE_UNKNOWN;
  Scopes scopes = {0};
  scopes_at(symbols, image, code_offset(code), &scopes);
  size_t program = 0;
  while (program < scopes.depth && !dwarf_hasattr_integrate(&scopes.chain[program], DW_AT_main_subprogram)) program++;
  if (program == scopes.depth) {
    MainProgramCode judged = judge_by_symbol(image_symbol_at(image, code_offset(code)), scopes.depth);
    bool is_fortran = scopes.depth && die_language(scopes.chain) == LANGUAGE_FORTRAN;
    return judged == CODE_ELSEWHERE && is_fortran ? judge_procedure(symbols, code, &scopes) : judged;
  }
  if (is_unoptimised(&scopes.chain[program])) return CODE_OF_UNOPTIMISED_MAIN;
  size_t routine = program + 1;
  while (routine < scopes.depth && dwarf_tag(&scopes.chain[routine]) != DW_TAG_inlined_subroutine) routine++;
  if (routine == scopes.depth) return CODE_OF_MAIN;
  return fills_local_pointer(symbols, code, &scopes, program, routine) ? CODE_FOR_LOCAL_POINTER : CODE_INLINED;
}
