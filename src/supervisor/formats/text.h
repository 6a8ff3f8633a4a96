// text.h: the report as people read it, printed while it grows.
#pragma once
#include "supervisor/options/options.h"
#include "supervisor/report/model.h"

// How much a finding had when it was printed.
typedef struct {
  const ReportFinding *finding; // one that says more may have taken its place since
  uint64_t count;               // 0 if it waits for the end
  size_t related, consequences;
} Shown;

typedef struct {
  FILE *out;
  const Options *options;
  bool colour;
  Shown *shown; // for each finding so far
  size_t seen;
} TextLog;

TextLog text_open(FILE *out, const Options *options);
// Prints the findings that came since the last call. Leaks wait for the end, when all ranks have sent theirs.
void text_update(TextLog *log, const Report *report);
void text_finish(TextLog *log, const Report *report);

int text_put_frame(const TextLog *log, const SourceFrame *frame); // returns its width
void text_put_stack(const TextLog *log, const Stack *stack);
