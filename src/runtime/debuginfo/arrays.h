// arrays.h: an array as the program declared it, with the bounds that it has now. Any thread may call.
#pragma once
#include "runtime/api/debuginfo.h"

// gfortran's array descriptor, since version 8.
typedef struct {
  uintptr_t data;
  int64_t offset, type[2], span;
  struct {
    int64_t stride, lower, upper;
  } dimensions[MAX_RANK];
} ArrayDescriptor;

enum { UNKNOWN_EXTENT = -1 }; // of a pointer, and of an assumed-size dummy's last dimension
typedef struct {
  int64_t lower, extent, stride; // the stride is in bytes
} Dimension;

typedef struct {
  const char *name;
  Language language;
  uintptr_t start; // of the first element
  int64_t element_size;
  size_t rank;
  Dimension dimensions[MAX_RANK]; // fastest first
} Array;

// `function` is any code of the function whose frame holds the bounds, or 0.
static inline const VariableAnswer *query_dimensions(TypeId type, CodeRef function) {
  return rs_query((VariableQuestion){.topic = ASK_DIMENSIONS, .number = type, .code = function});
}

// Fills in all but the name, for the array or descriptor of that shape at `address`. False if it is neither.
bool array_at(const Site *site, const Frame *frame, const VariableAnswer *shape, uintptr_t address, Array *array);
// Where a multidimensional array has no such element, the slowest dimension takes the excess.
void array_subscripts(const Array *array, uintptr_t address, int64_t subscripts[MAX_RANK]);

// As the source would spell them.
typedef struct {
  char shape[MAX_TEXT / 2], element[MAX_TEXT / 2];
} ArrayTexts;
// The finding refers to `texts`.
void array_relate(Finding *finding, const Array *array, const int64_t subscripts[MAX_RANK], ArrayTexts *texts);
