// sentence.h: fills in the sentences of the fault table; record/faults.h lists the fields. Callers free the results.
#pragma once
#include "supervisor/report/model.h"
#include <stdio.h>

typedef struct {
  const int64_t *numbers;
  size_t number_count;
  char *const *texts;
  size_t text_count;
  const Place *place;
  const Terms *terms; // may be NULL
  int rank;           // whose facts they are
} Fields;

// A field that does not exist is left as it is written.
char *sentence_fill(Symbols *symbols, const char *form, const Fields *fields);

void put_rounded_size(FILE *out, uint64_t bytes); // as "23 KB"
static inline const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }
