// bounds.h: finds accesses that leave an array and land in valid memory. It needs the program's debug information.
// docs/internals/bounds.md gives the rules. Any thread may call, from any instruction.
#pragma once
#include "runtime/shadow/shadow.h"

// Each translated thread has its own array of these. What the words hold depends on the check that owns the cell.
typedef struct {
  uintptr_t start; // or a captured value
  size_t size;
  uintptr_t sp; // of the frame that last passed the check; 0 once its pointer has been redefined
} Cell;
enum {
  FAILED_ACCESS_CELL, // the address that failed a test, and a string instruction's count
  FIRST_RANGE_CELL,   // objects that held the ranges of recent calls
  RANGE_CELL_BITS = 8,
  FIRST_FREE_CELL = FIRST_RANGE_CELL + (1 << RANGE_CELL_BITS),
  MAX_CELLS = 1 << 20,
};
extern THREAD_LOCAL Cell *thread_cells;

// Handles a failed test. Returns code that must be translated again, or an empty range.
typedef struct BoundsCheck BoundsCheck;
Range bounds_test_failed(BoundsCheck *check, const Site *site);

// ---- The ranges that routines and system calls touch ----

extern bool has_described_code; // some function with debug information has run

// Heap blocks have red zones instead.
INLINE bool may_overrun_variable(uintptr_t start) { return has_described_code && !range_holds(HEAP_SPACE, start); }
bool check_range_slowly(Range range, bool writes, const char *routine, Site site);
// False after a finding.
INLINE bool bounds_check_range(Range range, bool writes, const char *routine, Site site) {
  return LIKELY(!may_overrun_variable(range.start)) || check_range_slowly(range, writes, routine, site);
}
