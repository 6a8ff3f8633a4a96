// terms.h: takes the user's terms out of a finding's related entries: the array, its element, and values.
#pragma once
#include "supervisor/protocol/decode.h"
#include "supervisor/report/model.h"

bool terms_take(Symbols *symbols, ReportFinding *finding, const RawRelated *raw); // false if it is none of them
char *values_text(const Terms *terms); // "i = 12, j = 1"; the caller frees it
void terms_free(Terms *terms);
