// terms.h: puts a finding into the user's terms: the array, the element, and the scalars of the statement.
// They travel as related entries, which do not tell one finding from another. Any thread may call.
#pragma once
#include "runtime/debuginfo/arrays.h"

// Names the array that fills or points into `object`, and its element at `address`, which may lie outside.
void terms_add_array(Finding *finding, const Site *site, Range object, uintptr_t address, ArrayTexts *texts);

static inline const VariableAnswer *query_statement(CodeRef code) {
  return rs_query((VariableQuestion){.topic = ASK_STATEMENT, .code = code});
}
bool statement_names(const VariableAnswer *statement, const char *name);

// Gives the value of a register, by its DWARF number, if the thread stands at `site` and it is known.
typedef bool RegisterReader(const Site *site, unsigned number, uintptr_t *value);
void terms_start(RegisterReader *reader); // from then on, each finding that has a site gets them
