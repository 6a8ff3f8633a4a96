// symbols.h: what ELF and DWARF say about a CodeRef. A module is opened at the first question about it, from local
// files only, and answers are cached. Every string returned lives until symbols_free. One thread only.
#pragma once
#include "record/facts.h"
#include "supervisor/base/words.h"

typedef struct Symbols Symbols;

Symbols *symbols_new(void);
void symbols_free(Symbols *symbols);
void symbols_add_module(Symbols *symbols, uint32_t key, const char *path, ModuleRole role); // again to change the role

// A sentence for each of the program's modules whose debug information was needed so far, and could not be read.
const Words *symbols_problems(const Symbols *symbols);
const char *symbols_huge_module(const Symbols *symbols); // the latest whose static variables were left unread, or NULL
void symbols_add_problem(Symbols *symbols, const char *problem); // that another process met
// A Fortran file whose MPI calls could not be checked against their statements, since it cannot be read; else NULL.
const char *symbols_unread_source(const Symbols *symbols);

#define UNNAMED_REGION "parallel region"

typedef struct {
  const char *function;    // readable: demangled, and as Fortran source spells it; NULL if unknown
  const char *name;        // the same for people: C++ without its parameters and template arguments
  const char *mangled;     // as the linker knows it; NULL if unknown
  const char *declared;    // bare, as its declaration has it; NULL if unknown
  const char *file;        // absolute if the compiler recorded where it ran; NULL if unknown
  const char *module;      // NULL for generated code
  const char *module_file; // the same, with symbolic links resolved
  int line;                // 0 if unknown
  uint64_t offset;         // in the module
  ModuleRole role;
  bool inlined;  // into the next frame
  bool outlined; // the body of an OpenMP construct, which is named after the function that holds it
  bool is_named; // false for such a body if that function is not known
} SourceFrame;

// The frames that `code` stands for, innermost first. There is always at least one.
size_t symbols_frames(Symbols *symbols, CodeRef code, const SourceFrame **frames);

// The line's bytes as the file has them, without the line ending; NULL if there is no such line to read.
const char *symbols_source_line(Symbols *symbols, const char *file, int line);

typedef struct {
  const char *name;
  uint64_t size, offset; // the variable's size, and where in it the byte in question lies
  const char *file;      // where it is declared; NULL if unknown
  int line;
} NamedVariable;

// The variable that holds the byte at CFA + `cfa_offset` in the frame of the function that `code` lies in. One that is
// in scope at `code` is preferred. False if there is none, or if several may share the slot.
bool symbols_stack_variable(Symbols *symbols, CodeRef code, int64_t cfa_offset, NamedVariable *variable);
// The global, static, module or common-block variable that holds the byte at `address`.
bool symbols_static_variable(Symbols *symbols, CodeRef address, NamedVariable *variable);

// Answers the body of a RECORD_VARIABLE, which may be corrupt. Send back the bytes as they are, with no header.
// Returns their number, which is never 0. `answer` has room for MAX_RECORD bytes, aligned as malloc aligns.
size_t symbols_answer(Symbols *symbols, const void *bytes, size_t size, void *answer);
// The supervisors of one node keep their answers in this file, so that only one works out each. Call before the first.
void symbols_share_answers(Symbols *symbols, int descriptor);
