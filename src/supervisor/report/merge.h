// merge.h: builds the report from the entries of any number of supervisors. A report lives until the process ends.
#pragma once
#include "supervisor/base/memory.h"
#include "supervisor/protocol/entry.h"
#include "supervisor/report/finding.h"

typedef struct {
  Report report;
  const Options *options;
  Quota quota;
  Map by_record, by_finding; // the report's findings, by record_key and by finding_key
  Map by_cause;              // and by their causes
  FindingList held;          // those that the baseline may know, which wait for merger_finish
  Map by_serial;             // and by the supervisor and serial that they came with
  Map heap_numbers;          // from a rank to its index in the report's heaps, plus one
  Map site_numbers;          // likewise from a rank and a line to its index in that heap's sites
  Map texts_seen;
  char *failure; // the first gap that rules out status 0; NULL if none
} Merger;

Merger *merger_new(const Options *options, Symbols *symbols);
// `source` tells supervisors apart. The entry's body may be malformed. Entries that do not concern the report are
// passed over.
void merger_add(Merger *merger, uint32_t source, const Entry *entry);
void merger_add_remark(Merger *merger, const char *text);
void merger_add_gap(Merger *merger, const char *why, int rank); // NO_RANK for the whole job
void merger_add_failure(Merger *merger, const char *why, int rank);

// After the last entry: settles which findings the baseline knows, and gives all their fingerprints.
void merger_finish(Merger *merger);
// What the findings alone make of the exit status.
int merger_status(const Merger *merger);
