// outer_job.h: the collector of a job that a checked process started passes its entries on to that process's job.
// It writes one journal in the outer run directory, so that there is one report.
#pragma once
#include "supervisor/base/memory.h"
#include "supervisor/job/run_dir.h"
#include "supervisor/protocol/entry.h"

typedef struct {
  RunDir dir;
  int journal, doorbell;
  bool reached; // every entry so far has been written
  Map serials;  // from a source and its serial to the serial in our journal
  uint32_t serial_count;
} OuterJob;

// `reached` stays false if `path` is NULL or cannot be written, and then the other functions do nothing.
OuterJob outer_job_join(const char *path, bool spawned);
void outer_job_pass(OuterJob *outer, uint32_t source, const Entry *entry); // `source` tells supervisors apart
void outer_job_pass_text(OuterJob *outer, uint32_t type, const char *text, int rank);
// The last entry. Afterwards `reached` says whether the outer report will hold them all.
void outer_job_settle(OuterJob *outer, OutcomeEntry outcome);
JobPhase outer_job_phase(const OuterJob *outer);
void outer_job_close(OuterJob *outer);
