// race_map.h: the latest accesses of threads to each eight bytes of the program's memory. Any thread may call.
// Invariant: a cell is only ever written whole. Two threads may overwrite each other's, which can only hide a race.
//
//   | 63 shared | 62..43 time | 42..26 site | 25..17 strand | 16 more | 15..8 bytes written | 7..0 bytes touched |
//
// The time and the strand are the access's stamp. `shared` says that several threads have read the cell and none has
// written it, so that loads need no record. `more` says that other accesses are kept in a side record.
//
// When sites run out they take the time's lowest bit. Cells that were written before then seem older, never newer.
#pragma once
#include "arch_layout.h"
#include "runtime/base/base.h"

typedef uint64_t Cell;
enum { CELL_BYTES = sizeof(Cell), CELL_WRITTEN_SHIFT = 8, CELL_STRAND_SHIFT = 17, CELL_STRAND_BITS = 9 };
enum { CELL_SITE_SHIFT = 26, FIRST_SITE_BITS = 17, MOST_SITE_BITS = 23 };
extern unsigned cell_time_shift;
#define CELL_TOUCHED 0xffULL
#define CELL_WRITTEN 0xff00ULL
#define CELL_MASKS (CELL_TOUCHED | CELL_WRITTEN)
#define CELL_MORE (1ULL << 16)
#define CELL_SHARED (1ULL << 63)

// No thread has the last strand. With it, a cell holds no access but marks bytes through which threads synchronise.
enum { NO_STRAND = (1 << CELL_STRAND_BITS) - 1 };
typedef enum { WORD_SYNC = 1, WORD_COUNTER } WordUse; // in place of the site

static inline Cell cell_site_bits(void) { return (1ULL << cell_time_shift) - (1ULL << CELL_SITE_SHIFT); }
static inline Cell cell_stamp_bits(void) { return ~(CELL_SHARED | cell_site_bits() | CELL_MORE | CELL_MASKS); }
static inline bool cell_has_room_for(uint64_t time) { return time < CELL_SHARED >> cell_time_shift; }

static inline Cell cell_stamp(uint64_t time, unsigned strand) {
  return time << cell_time_shift | (Cell)strand << CELL_STRAND_SHIFT;
}
static inline Cell cell_access(unsigned site, unsigned bytes, bool writes) {
  return (Cell)site << CELL_SITE_SHIFT | (writes ? bytes << CELL_WRITTEN_SHIFT : 0) | bytes;
}
static inline uint64_t cell_time(Cell cell) { return (cell & ~CELL_SHARED) >> cell_time_shift; }
static inline unsigned cell_strand(Cell cell) { return cell >> CELL_STRAND_SHIFT & NO_STRAND; }
static inline unsigned cell_site(Cell cell) { return (cell & cell_site_bits()) >> CELL_SITE_SHIFT; }
static inline unsigned cell_written(Cell cell) { return (cell & CELL_WRITTEN) >> CELL_WRITTEN_SHIFT; }

static inline Cell *cell_of(uintptr_t address) {
  return (Cell *)((round_down(address, CELL_BYTES) ^ RACE_MAP_FLIP) + RACE_MAP_SKEW);
}

void race_map_open(void); // until then its addresses are a gap
void race_map_clear(Range memory);
void race_map_clear_all(void);
