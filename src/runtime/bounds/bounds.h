// bounds.h: finds accesses that leave an array and land in valid memory. It needs the program's debug information.
// docs/internals/bounds.md gives the rules. Any thread may call, from any instruction.
#pragma once
#include "runtime/base/thread.h"
#include "runtime/shadow/shadow.h"

// Each translated thread has its own array of these. What the words hold depends on the check that owns the cell.
typedef struct {
  uintptr_t start; // or a captured value
  size_t size;
  uintptr_t sp; // of the frame that last passed the check; 0 once its pointer has been redefined
} Cell;
enum {
  FIRST_RANGE_CELL = 1, // objects that held the ranges of recent calls
  RANGE_CELL_BITS = 10,
  FIRST_FREE_CELL = FIRST_RANGE_CELL + (1 << RANGE_CELL_BITS),
  MAX_CELLS = 1 << 20,
};
extern THREAD_LOCAL Cell *thread_cells;

typedef struct {
  uintptr_t address;
  uintptr_t more; // a string instruction's count, or the address in a loop's last round
} FailedTest;
extern THREAD_LOCAL FailedTest failed_test;

typedef struct {
  Range obsolete;  // code that must be translated again
  bool must_leave; // and the thread must make the test again, in the slow path
} Retranslation;
// Fills in `pinned`, unless that is NULL.
typedef struct BoundsCheck BoundsCheck;
Retranslation bounds_test_failed(BoundsCheck *check, Range *pinned, const Site *site);

// ---- The ranges that routines and system calls touch ----

extern bool has_described_code; // some function with debug information has run

// The call's site stands for the layout of the frames above it. An entry that is out of date can only hide a fault.
INLINE uintptr_t range_key(uintptr_t start, Site site) {
  return range_holds(this_thread.stack, start) ? site.sp + (site.pc << 16) : 0;
}
INLINE Cell *range_cell(uintptr_t start, uintptr_t key) {
  return &thread_cells[FIRST_RANGE_CELL + (hash_step(key, start / 64) >> (64 - RANGE_CELL_BITS))];
}

// False if it must be looked up. Heap blocks have red zones instead.
INLINE bool is_known_inside(Range range, Site site) {
  if (!has_described_code || range_holds(HEAP_SPACE, range.start) || !thread_cells) return true;
  uintptr_t key = range_key(range.start, site);
  const Cell *known = range_cell(range.start, key);
  return known->sp == key && range_contains((Range){known->start, known->size}, range);
}

bool check_range_slowly(Range range, bool writes, const char *routine, Site site);
// False after a finding.
INLINE bool bounds_check_range(Range range, bool writes, const char *routine, Site site) {
  return LIKELY(is_known_inside(range, site)) || check_range_slowly(range, writes, routine, site);
}
