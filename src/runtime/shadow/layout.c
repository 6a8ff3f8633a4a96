// Divides the address space into the program's areas, their three maps, and gaps where nothing may be placed.
#include "arch_cpu.h"
#include "runtime/shadow/frames.h"
#include "runtime/shadow/reclaim.h"
#include "runtime/shadow/shadow.h"
#include "runtime/shadow/templates.h"
#include <sys/mman.h>

uintptr_t area_ends[UNITS];

enum { MAPS = 3 };
typedef enum { UNIT_GAP, UNIT_PROGRAM, UNIT_MAP } UnitUse;

// The skew pushes the end of an area's shadow out of its units. Only the stack must be at the very top, and its shadow
// gets one more unit; the other areas end early.
static size_t margin_below(unsigned end) { return PAGE_BYTES + (end == UNITS ? 0 : SHADOW_SKEW); }

static void claim(UnitUse *uses, Area area) {
  for (unsigned unit = area.first; unit < area.end; unit++) {
    area_ends[unit] = ((uintptr_t)area.end << UNIT_BITS) - margin_below(area.end);
    for (unsigned map = 0; map <= MAPS; map++) {
      UnitUse *use = &uses[unit ^ map << (SHADOW_BIT - UNIT_BITS)];
      CHECK(*use == UNIT_GAP);
      *use = map ? UNIT_MAP : UNIT_PROGRAM;
    }
  }
}

bool shadow_start(void) {
  UnitUse uses[UNITS] = {UNIT_GAP};
  for (size_t i = 0; i < COUNT_OF(AREAS); i++) claim(uses, AREAS[i]);
  if (thread_pointer() >> UNIT_BITS < LOW_MAPPINGS.end) claim(uses, LOW_MAPPINGS);
  uses[(uintptr_t)shadow_of(area_ends[UNITS - 1]) >> UNIT_BITS] = UNIT_MAP;
  for (unsigned first = 0, end = 0; first < UNITS; first = end) {
    while (end < UNITS && uses[end] == uses[first]) end++;
    Range range = {(uintptr_t)first << UNIT_BITS, (uintptr_t)(end - first) << UNIT_BITS};
    if (uses[first] == UNIT_PROGRAM) {
      if (end == UNITS) continue; // the kernel keeps the very last page to itself
      range = (Range){range_end(range) - margin_below(end), margin_below(end)};
    }
    if (!pages_reserve(range, uses[first] == UNIT_MAP ? PROT_READ | PROT_WRITE : PROT_NONE)) return false;
    pages_note_own(range);
  }
  templates_start();
  reclaim_start();
  frames_start();
  return pages_reserve(HEAP_SPACE, PROT_NONE);
}
