#include "runtime/shadow/race_map.h"
#include "runtime/shadow/shadow.h"
#include <sys/mman.h>

enum { WRITTEN_BYTES = 256 << 10 }; // more than this is given back to the kernel instead

_Alignas(CACHE_LINE_BYTES) unsigned cell_time_shift = CELL_SITE_SHIFT + FIRST_SITE_BITS;

// The skew pushes the end of a unit's cells into the next unit.
static Range cells_of_unit(unsigned unit) {
  return (Range){(uintptr_t)cell_of((uintptr_t)unit << UNIT_BITS), 1ULL << UNIT_BITS};
}

void race_map_open(void) {
  for (unsigned unit = 0; unit < UNITS; unit++)
    if (area_ends[unit] && RAW_SYSCALL(SYS_mprotect, round_down(cells_of_unit(unit).start, PAGE_BYTES),
                                       cells_of_unit(unit).size + PAGE_BYTES, PROT_READ | PROT_WRITE))
      rs_fail("cannot reserve addresses for the check of data races; try --data-races=no");
}

static void clear_cells(Range cells) {
  Range pages = cells.size > WRITTEN_BYTES ? whole_pages_in(cells) : (Range){range_end(cells), 0};
  // Reading first leaves the pages that no thread has touched without memory.
  for (Cell *cell = (Cell *)cells.start; cell < (Cell *)pages.start; cell++)
    if (*cell) *(volatile Cell *)cell = 0;
  if (pages.size) RAW_SYSCALL(SYS_madvise, pages.start, pages.size, MADV_DONTNEED);
  for (Cell *cell = (Cell *)range_end(pages); cell < (Cell *)range_end(cells); cell++)
    if (*cell) *(volatile Cell *)cell = 0;
}

void race_map_clear(Range memory) {
  memory = covered_part(memory);
  uintptr_t end = round_up(range_end(memory), CELL_BYTES);
  for (uintptr_t at = round_down(memory.start, CELL_BYTES), next; memory.size && at < end; at = next) {
    next = min_size(end, round_up(at + 1, 1ULL << UNIT_BITS));
    clear_cells((Range){(uintptr_t)cell_of(at), next - at});
  }
}

void race_map_clear_all(void) {
  for (unsigned unit = 0; unit < UNITS; unit++)
    if (area_ends[unit]) clear_cells(cells_of_unit(unit));
}
