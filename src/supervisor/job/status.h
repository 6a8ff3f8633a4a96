// status.h: `ranksan --status`. The question and the answer are files in the job's run directory, which only its owner
// can enter. The collector passes the question on in the job's state, and the ranks answer in their journals.
#pragma once
#include "supervisor/job/roster.h"
#include "supervisor/job/run_dir.h"
#include "supervisor/options/options.h"
#include "supervisor/report/snapshot.h"

int status_show(const Options *options); // the command; returns its exit status

// ---- The collector's side ----

typedef struct {
  Snapshot snapshot; // its round is 0 while there is no question
  uint32_t round;    // of the latest question
  int64_t due_ms;
} Questions;

// Begins a round if someone has asked, and writes the answer once it is whole or overdue.
void questions_serve(Questions *questions, const RunDir *dir, const Options *options, const Report *report,
                     const Roster *roster);
