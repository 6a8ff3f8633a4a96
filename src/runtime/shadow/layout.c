// Divides the address space into the program's areas, their maps, and gaps where nothing may be placed.
#include "runtime/shadow/frames.h"
#include "runtime/shadow/plain_ranges.h"
#include "runtime/shadow/reclaim.h"
#include "runtime/shadow/shadow.h"
#include "runtime/shadow/templates.h"
#include <sys/mman.h>

uintptr_t area_ends[UNITS];

typedef enum { UNIT_GAP, UNIT_PROGRAM, UNIT_MAP } UnitUse;

// The skew pushes the end of an area's shadow out of its units. Only the stack must be at the very top, and its shadow
// gets one more unit; the other areas end early.
static size_t margin_below(unsigned end) { return end == UNITS ? UNUSABLE_TOP : PAGE_BYTES + SHADOW_SKEW; }

static void claim(UnitUse *uses, unsigned unit) {
  unsigned end = unit + 1;
  while (end < UNITS && is_program_unit(end)) end++;
  area_ends[unit] = ((uintptr_t)end << UNIT_BITS) - margin_below(end);
  for (unsigned map = 0; map <= MAPS; map++) {
    UnitUse *use = &uses[unit ^ map << (SHADOW_BIT - UNIT_BITS)];
    CHECK(*use == UNIT_GAP);
    *use = map ? UNIT_MAP : UNIT_PROGRAM;
  }
}

bool shadow_start(void) {
  UnitUse uses[UNITS] = {UNIT_GAP};
  for (unsigned unit = 0; unit < UNITS; unit++)
    if (is_program_unit(unit)) claim(uses, unit);
  if (area_ends[UNITS - 1]) uses[(uintptr_t)shadow_of(area_ends[UNITS - 1] - 1) >> UNIT_BITS] = UNIT_MAP;
  for (unsigned first = 0, end = 0; first < UNITS; first = end) {
    while (end < UNITS && uses[end] == uses[first]) end++;
    Range range = {(uintptr_t)first << UNIT_BITS, (uintptr_t)(end - first) << UNIT_BITS};
    if (uses[first] == UNIT_GAP && debug_switch("few-addresses")) continue;
    if (uses[first] == UNIT_PROGRAM) {
      if (end == UNITS) continue;
      range = (Range){range_end(range) - margin_below(end), margin_below(end)};
    }
    if (!pages_reserve(range, uses[first] == UNIT_MAP ? PROT_READ | PROT_WRITE : PROT_NONE)) return false;
    pages_note_own(range);
  }
  templates_start();
  reclaim_start();
  if (HAS_TRANSLATOR) frames_start();
  if (HAS_TRANSLATOR) plain_ranges_start();
  return pages_reserve(HEAP_SPACE, PROT_NONE);
}
