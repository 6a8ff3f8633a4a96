// frontier.h: the schedules that are yet to be tried. Each keeps the past of one choice in an earlier run, gives that
// choice another value, and leaves the rest free. Private to this folder.
#pragma once
#include "supervisor/explore/run.h"

typedef struct {
  Run *run;
  RankChoice change;
  bool is_taken;
} Candidate;

typedef struct {
  Candidate *candidates;
  size_t count;
  const Run **runs;
  size_t run_count;
  Map changes; // how often each call, and each choice, has been changed; and the plans that have been taken
} Frontier;

void frontier_add(Frontier *frontier, Run *run);
bool frontier_take(Frontier *frontier, Candidate *next);                 // the most different; false if none is left
bool frontier_keeps(const RankChoice *choice, const RankChoice *change); // for a Plan
