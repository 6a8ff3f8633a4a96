// intervals.h: a set of address ranges, which may overlap. The nodes are the caller's, and so is the lock.
// Most are removed before anything is searched for, so a node enters the tree only then. Until then it costs the same
// however many there are.
#pragma once
#include "base/table.h"

typedef struct Interval Interval;
struct Interval {
  uintptr_t start, end;
  uintptr_t highest_end; // of this node and all below it; 0 while it waits
  union {
    Interval *children[2];
    Link waiting;
  };
};

// Zeroed, it is empty.
typedef struct {
  Interval *root;
  List waiting;
  Interval *lowest_waiting; // NULL if it is not known
  size_t count;
} Intervals;

void intervals_add(Intervals *set, Interval *node); // with start and end set
void intervals_remove(Intervals *set, Interval *node);
// The first node, by start, that overlaps `range` and passes `test`; NULL if there is none.
Interval *intervals_find(Intervals *set, Range range, bool (*test)(Interval *, void *), void *context);
Interval *intervals_lowest(Intervals *set);
static inline bool intervals_exist(const Intervals *set) {
  return __atomic_load_n(&set->count, __ATOMIC_RELAXED);
} // no lock
