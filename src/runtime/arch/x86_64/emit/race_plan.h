// race_plan.h: decides which accesses of a trace are tested for data races, and where. Tests keep the order of their
// accesses, and none moves above a branch or an access that synchronises.
#pragma once
#include "runtime/arch/x86_64/emit/trace.h"
#include "runtime/races/sites.h"

typedef struct {
  unsigned position; // where it is made
  unsigned site;
  Rm operand; // in terms of the registers there
} RaceTest;

enum { TESTS_OF_ONE_LOAD = 4 };
typedef struct {
  unsigned count;
  RaceTest tests[MAX_POSITIONS * TESTS_OF_ONE_LOAD];
} RacePlan;

void race_plan_make(const Trace *trace, RacePlan *plan);

static inline bool site_is_plain(const AccessSite *site) {
  return site->action <= SITE_STORE && !site->synchronises && site->lanes == LANES_ALL;
}
