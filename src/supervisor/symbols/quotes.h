// quotes.h: what the layout of a source file says about a line. It serves the wording and the grouping of findings, and
// never decides whether there is one. A file's language goes by its name.
#pragma once
#include "supervisor/symbols/symbols.h"

typedef struct {
  char *text;      // without indentation; NULL if the line cannot be read. The caller frees it
  int first, last; // its lines
} Statement;

// One of several lines is joined into one, without comments and continuation marks.
Statement statement_at(Symbols *symbols, const char *file, int line);
char *code_of_line(const char *file, const char *line); // without its comment and outer blanks; the caller frees it
// Adds the code of the statements above and below to the hash.
uint64_t hash_neighbours(uint64_t hash, Symbols *symbols, const char *file, int line);
bool is_fortran_source(const char *file);
bool begins_with_word(const char *code, const char *words); // one of these, in any case

int enclosing_loop(Symbols *symbols, const char *file, int line); // the innermost loop's first line, or 0
// Whether the C statement assigns to a plain name that the rest of its function neither returns nor assigns elsewhere.
bool keeps_result_local(Symbols *symbols, const char *file, int line);
// Whether `code` lies in a C++ function that has a result, and whose last statement gives none.
bool lacks_return(Symbols *symbols, CodeRef code);
// The nearest line above, in the same Fortran procedure, that deallocates a name which this statement uses; or 0.
int earlier_deallocation(Symbols *symbols, const char *file, int line);
