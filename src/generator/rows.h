// rows.h: the contracts as they are written, with LIKE expanded. docs/internals/contracts.md gives the syntax.
#pragma once
#include "generator/text.h"

typedef struct {
  const char *name, *operands;
  int stage;
} RoleFacts;

typedef struct {
  const RoleFacts *role;
  const char *name;
  const char *kind, *condition, *rule; // each may be NULL
  Texts with, expressions;
  bool or_null, or_in_place;
} Argument;

typedef struct {
  const char *name;
  const char *where; // file and line
  Texts items;       // as written
  ARRAY(Argument) arguments;
  Texts traits, checks, effects;
  const char *perform, *repeat, *variant, *shown_name;
  bool has_large_form, is_inlined;
} Row;

typedef struct {
  ARRAY(Row) rows;
  Texts includes;
} Chapters;

Chapters read_chapters(char **paths, int count);
const Row *row_named(const Chapters *chapters, const char *name); // NULL if there is none
const Argument *argument_named(const Row *row, const char *name); // likewise
// Every MPI_ and MPIX_ function has a twin whose name starts with P. The library's inner functions have none.
static inline bool has_profiling_twin(const char *name) {
  return starts_with(name, "MPI_") || starts_with(name, "MPIX_");
}
