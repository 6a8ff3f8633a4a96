// baseline.h: tells the findings of an earlier report from new ones. Each of its findings excuses one of this run, so a
// second copy of a faulty statement is new; which copy is the old one can be told only when all have come.
#pragma once
#include "supervisor/report/model.h"

typedef struct Baseline Baseline;

// The same for each call, since a process has one. Refuses the job if the file cannot be used. NULL if `path` is.
Baseline *baseline_open(const char *path);
bool baseline_may_know(Baseline *baseline, const ReportFinding *finding);

// Sets known[i] for each of the candidates, and lists the baseline's findings that none of them is.
void baseline_match(Baseline *baseline, const FindingList *candidates, bool *known, FindingList *gone);

// Gives each finding of the report its fingerprint. Copies of a statement are numbered in the order of their lines.
void fingerprints_assign(const Report *report);
