// wording.h: pieces of text that several formats show. The caller frees each; all are still the user's raw bytes.
#pragma once
#include "supervisor/report/model.h"

char *spread_text(const Report *report, const ReportFinding *finding);         // "ranks 1-3, 30 times"; may be empty
char *headline_text(const Report *report, const ReportFinding *finding);       // the message, with its kind and spread
char *related_text(const ReportFinding *finding, const RelatedStack *related); // says whose stack it is
char *gap_text(const Gap *gap);
char *command_text(char *const *words);
char *shortened_text(const char *line, size_t most_bytes); // a longer one is cut between characters, and gets "..."
