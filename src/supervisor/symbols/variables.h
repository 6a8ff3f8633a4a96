// variables.h: the variables and types that DWARF describes, in the terms of record/variable.h.
#pragma once
#include "record/variable.h"
#include "supervisor/symbols/dies.h"

// ---- locations.c ----

// What an expression is evaluated against. It is all zero for a static variable.
typedef struct {
  uint64_t pc;
  Location frame_base;
  bool follows_fields; // the asker understands a Location that has one
} Viewpoint;

Viewpoint viewpoint_in(Dwarf_Die *function, uint64_t pc);
Location location_of(Dwarf_Die *die, unsigned attribute, const Viewpoint *viewpoint);
// Where the value of an array's bound is kept: BASE_CONSTANT, or in the frame.
Location location_of_bound(Dwarf_Die *range, unsigned attribute, const Viewpoint *viewpoint);
Location location_in_register(Dwarf_Die *variable, uint64_t pc); // BASE_REGISTER, if it is so at `pc`
static inline bool is_in_frame(Location at) { return at.base == BASE_CFA || at.base == BASE_SP || at.base == BASE_BP; }
static inline bool is_variable(Dwarf_Die *die) {
  return dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_formal_parameter;
}
// For a variable in a register: BASE_ARGUMENT, if `scope` records a call at `pc` with an argument made from it.
Location location_among_arguments(Dwarf_Die *variable, Dwarf_Die *scope, uint64_t pc);
// Restates a location that is based on a register in terms of the CFA, where the unwinding tables allow it.
bool location_from_cfa(Image *image, uint64_t pc, Location location, int64_t *offset);

// ---- types.c ----

// Receives variables one at a time. `die` declares the variable.
typedef void VariableSink(const Variable *variable, Dwarf_Die *die, void *context);

bool type_beneath(Dwarf_Die *typed, Dwarf_Die *type);            // without typedefs and qualifiers
int64_t size_of_variable(Dwarf_Die *typed);                      // 0 if unknown
bool type_with_id(Symbols *symbols, TypeId id, Dwarf_Die *type); // likewise bare
TypeId type_id_of(Symbols *symbols, Dwarf_Die *typed);
bool is_descriptor(Dwarf_Die *type);
bool may_hold_pointers(Dwarf_Die *typed);
Variable variable_from(Symbols *symbols, Dwarf_Die *die, Location at); // of a common block too
void type_describe(Symbols *symbols, TypeId id, TypeFacts *facts, VariableSink *member, void *context);

// ---- locals.c and statics.c ----

// Those that are in scope at `code`, or else the others that have a slot in the frame.
void locals_list(Symbols *symbols, CodeRef code, bool in_scope, VariableSink *sink, void *context);
void statics_list_pointers(Symbols *symbols, CodeRef code, VariableSink *sink, void *context);
bool static_at(Symbols *symbols, CodeRef address, bool quickly, Variable *variable, int64_t *size);
bool static_named(Symbols *symbols, CodeRef code, const char *name, Dwarf_Die *die); // false if two have the name
Location common_block_location(Dwarf_Die *block);
bool module_declaring_common(Symbols *symbols, CodeRef address, Dwarf_Die *module);
NamedVariable name_variable(Symbols *symbols, Dwarf_Die *die, int64_t offset);

// ---- extents.c, dimensions.c and mentions.c: the answers that checks of array bounds need ----

FunctionKind function_describe(Symbols *symbols, CodeRef code, TypeFacts *facts, VariableSink *sink, void *context);
bool code_is_unoptimised(Symbols *symbols, CodeRef code); // of a module that has an image
bool may_be_nested(Image *image, Dwarf_Die *function, uint64_t address);
StaticExtent extent_at(Symbols *symbols, CodeRef address, Variable *variable);
bool dimensions_list(Symbols *symbols, TypeId id, CodeRef code, TypeFacts *facts, VariableSink *sink, void *context);
bool mentions_list(Symbols *symbols, CodeRef code, TypeFacts *facts, VariableSink *sink, void *context);

// ---- accesses.c ----

unsigned access_describe(Symbols *symbols, CodeRef code, TypeFacts *facts); // returns AccessFacts

// ---- answers.c and shared_answers.c: each gives the whole list, `total` long, for the caller to free ----

VariableAnswer *answer_from_files(Symbols *symbols, VariableQuestion question);
VariableAnswer *shared_answer(Symbols *symbols, VariableQuestion question);

// ---- main_program.c ----

MainProgramCode main_program_code(Symbols *symbols, CodeRef code);

// ---- pointer_uses.c ----

// Whether the source shows that a local pointer in C or C++ gets its block from malloc, is subscripted, and is
// otherwise only freed or given to MPI, without a cast.
bool pointer_gives_type(Symbols *symbols, Dwarf_Die *variable);

// ---- statements.c: what only the source text can tell ----

Liveness liveness_at(Symbols *symbols, CodeRef code, Dwarf_Die *variable);
// The lines of the statement that a frame stands at. False if the source cannot be read.
bool statement_lines(Symbols *symbols, const SourceFrame *frame, Language language, int *first, int *last);

// Both are true if the source cannot be read.
bool fortran_statement_names(Symbols *symbols, const SourceFrame *frame, const char *name);
bool fortran_file_names(Symbols *symbols, const char *file, int first_line, const char *name);

enum { MAX_FORTRAN_ARGUMENTS = 17 };
typedef struct {
  char routine[MAX_VARIABLE_NAME];
  uint32_t argument_count;
  char arguments[MAX_FORTRAN_ARGUMENTS][MAX_VARIABLE_NAME]; // without blanks, and cut short
} FortranCall;

// False unless the statement at `code` calls `callee` through an interface that has no optional arguments.
bool fortran_call_at(Symbols *symbols, CodeRef code, CodeRef callee, FortranCall *call);
// The bytes of an expression that is made of integer constants and of the routine's own integer variables; else 0.
int64_t fortran_integer_size(Symbols *symbols, CodeRef code, const char *expression);
// gfortran leaves out the members of a common block that a module declares, so only the source describes them.
bool is_scalar_integer_in(Symbols *symbols, Dwarf_Die *module, const char *name);
