// analyses.h: the checks that need the entries of all ranks together, and so run in the collector.
#pragma once
#include "supervisor/file_races/file_races.h"
#include "supervisor/options/options.h"
#include "supervisor/symbols/symbols.h"

typedef struct {
  const Options *options;
  Symbols *symbols;
  void (*add)(void *collector, const Entry *entry); // to the report
  void *collector;
  FileRaces *file_races;
  FILE *trace;      // of --trace
  bool has_choices; // the run could have gone another way
} Analyses;

// Returns what goes on to the report: the entry, one that takes its place until the next call, or NULL.
const Entry *analyses_take(Analyses *analyses, const Entry *entry);
void analyses_finish(Analyses *analyses); // once every rank has ended

// For a finding that the supervisor makes itself. The first counts it if it is suppressed.
bool analyses_suppress(const Analyses *analyses, const Record *record, int rank, int pid);
void analyses_add_finding(const Analyses *analyses, const Record *record, int rank, int pid);
