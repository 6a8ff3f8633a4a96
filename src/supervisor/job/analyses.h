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
} Analyses;

bool analyses_take(Analyses *analyses, const Entry *entry); // true if the entry is only for them
void analyses_finish(Analyses *analyses);                   // once every rank has ended
