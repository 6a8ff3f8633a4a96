// causes.h: gathers the findings that have one cause under the first of them.
#pragma once
#include "supervisor/base/memory.h"
#include "supervisor/report/model.h"

// `leads` maps a cause to the one of `findings` that stands for it. `finding` joins the one whose cause it shares, or
// else is appended.
void causes_add(Map leads, FindingList *findings, Symbols *symbols, ReportFinding *finding);
// Adds ranks and occurrences to a finding, and to the one whose consequence it is.
void finding_count_more(ReportFinding *finding, const RankSet *ranks, uint64_t count);
