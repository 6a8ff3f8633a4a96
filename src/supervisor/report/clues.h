// clues.h: what the source and the stacks add to a finding's words, beyond its row of the fault table.
#pragma once
#include "supervisor/protocol/decode.h"
#include "supervisor/report/model.h"

void clues_add(Symbols *symbols, ReportFinding *finding, const RawStack *raw);
