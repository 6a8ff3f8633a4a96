// history.h: the completed accesses to one rank's part of a window, and the search for unordered conflicts in them.
//
// Accesses with the same footprint form a series. Memory is bounded by merging a series' old occurrences into one, and
// all series into a few approximate ones. Neither can invent a race: a conflict with them is reported as undecided.
#pragma once
#include "mpi/rma/races/access.h"

typedef struct Series Series;

typedef struct {
  Series **series, **buckets;
  size_t count, room; // there are as many buckets as there is room
  size_t sorted;      // how many series there were when they were last put in order
  size_t unsearched;  // occurrences not yet searched
  size_t allowance;   // series beyond HISTORY_MAX_SERIES, for epochs that hold that many accesses at once
} History;

enum { HISTORY_MAX_SERIES = 1 << 17 };

static inline bool history_is_full(const History *history) {
  return history->count > HISTORY_MAX_SERIES + history->allowance;
}

void history_add(History *history, const Record *record); // holds its own reference to the clock

typedef struct {
  const Footprint *a, *b;
  Conflict conflict;
  Overlap overlap;
  bool certain;
} Race;
typedef void RaceVisitor(const Race *race, void *context);

// Whether enough has been added to pay for a search.
static inline bool history_is_due(const History *history) {
  return history->unsearched && 8 * history->unsearched >= history->count;
}
void history_search(History *history, RaceVisitor *visit, void *context); // among pairs of which one is new
void history_forget(History *history, const VectorTime *now);             // what has been searched and precedes `now`
void history_free(History *history);
