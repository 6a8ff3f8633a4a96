// wording.h: pieces of text that several formats show. The caller frees each; all are still the user's raw bytes.
#pragma once
#include "supervisor/report/model.h"

char *spread_text(const Report *report, const ReportFinding *finding);         // "ranks 1-3, 30 times"; may be empty
char *headline_text(const Report *report, const ReportFinding *finding);       // the message, with its kind and spread
char *related_text(const ReportFinding *finding, const RelatedStack *related); // says whose stack it is
// These four give NULL if there is nothing to say.
char *also_waiting_text(const ReportFinding *finding, const RelatedStack *related);
char *more_consequences_text(const ReportFinding *finding); // those that are not among its related stacks
char *region_text(const Stack *stack, size_t frame,
                  const ReportFinding *owner); // follows that frame; `owner` may be NULL
char *symbols_advice(const Report *report);    // if findings lie in a module without lines
char *fingerprint_text(const ReportFinding *finding);
char *gap_text(const Gap *gap);
char *command_text(char *const *words);
char *shortened_text(const char *line, size_t most_bytes); // a longer one is cut between characters, and gets "..."
