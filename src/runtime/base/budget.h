// budget.h: keeps work that may be left undone to a share of a thread's time.
#pragma once
#include "runtime/base/base.h"

typedef struct {
  uint64_t updated, debt; // by cycle_count
} Budget;

// Adds `cost`, and pays off one part in `share` of the time since the last call. Returns what is still owed.
static inline uint64_t budget_spend(Budget *budget, uint64_t cost, unsigned share) {
  uint64_t now = cycle_count();
  budget->debt += cost;
  budget->debt -= min_size(budget->debt, (now - budget->updated) / share);
  budget->updated = now;
  return budget->debt;
}
