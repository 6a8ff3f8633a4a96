// conflicts.h: what becomes of two accesses to the same bytes that no known order separates.
#pragma once
#include "runtime/races/sites.h"
#include "runtime/sync/order.h"

typedef struct {
  Range range;
  unsigned number; // of its site
  bool writes;
  bool frees; // it leaves no record
  Site site;
} ThreadAccess;

typedef struct {
  const ThreadAccess *access;
  uintptr_t address; // the first byte that both touch
  Cell earlier;
  bool earlier_writes;
} Conflict;

static inline bool is_known(Cell record) {
  return cell_time(record) + past.base <= own_strand->known[cell_strand(record)];
}

// Whether the word is one through which threads synchronise. If not, the conflict may be reported.
bool conflict_is_synchronisation(const Conflict *conflict);
void conflict_report(const Conflict *conflict);
