#include "runtime/heap/shifted.h"
#include "base/table.h"
#include "runtime/heap/reach.h"

enum {
  MAX_SHIFT_IN_SIZES = 4096, // a word that is further below a block is more likely text, or a number
  MAX_PASSED = 64,
  SMALLEST_ARRAY = 64,
};

typedef struct {
  Block block;
  uintptr_t pointer; // that it was taken for the source of
} Candidate;

static Candidate *candidates; // by address
static size_t count;

static void note_if_unreached(Block block, void *unused) {
  (void)unused;
  if (block.record->reach != REACH_NONE) return;
  candidates = with_room(candidates, count, sizeof *candidates);
  candidates[count++] = (Candidate){block, 0};
}

bool shifted_begin(void) {
  count = 0;
  blocks_visit_live(note_if_unreached, NULL);
  return count;
}

static size_t first_above(uintptr_t pointer) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (candidates[middle].block.range.start <= pointer) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Where several arrays are shifted alike, which pointer is whose cannot be told. Each stands for one of them.
static Block next_unclaimed(size_t first, uintptr_t pointer) {
  for (Candidate *next = candidates + first; next < candidates + min_size(count, first + MAX_PASSED); next++) {
    size_t shift = next->block.range.start - pointer;
    if (next->pointer == pointer || shift >> MAX_SHIFT_BITS) break;
    if (next->block.record->reach != REACH_NONE || shift / MAX_SHIFT_IN_SIZES > next->block.range.size) continue;
    next->pointer = pointer;
    return next->block;
  }
  return (Block){0};
}

static bool is_one_step_before(Range block, uintptr_t pointer) {
  size_t shift = block.start - pointer;
  return shift < block.size && block.size % shift == 0;
}

// Rows, cursors and limits come several together, and an object may point into itself.
static bool is_stored_as_inner_pointer(Range block, const StoredPointer *stored) {
  Range inside = {block.start + 1, block.size};
  return range_holds(block, stored->place) || range_holds(inside, stored->before) || range_holds(inside, stored->after);
}

// A pointer near the start is one past ghost cells or a header.
static bool may_be_meant_for(Block block, uintptr_t pointer) {
  return !block.record->live || block.record->reach < REACH_CERTAIN || pointer % sizeof(float) ||
         pointer - block.range.start <= block.range.size / 8;
}

// Blocks of a size lie together, so that is what a shifted pointer lands in.
static bool are_arrays_of_a_size(Range a, Range b) {
  return b.size >= SMALLEST_ARRAY && max_size(a.size, b.size) - min_size(a.size, b.size) <= b.size / 4;
}

Block shifted_source(const StoredPointer *stored) {
  uintptr_t pointer = stored->pointer;
  Block here = block_in_slot(pointer), none = {0};
  if (here.record && pointer == here.range.start) return none;
  if (here.record && pointer == range_end(here.range)) return here.record->live ? here : none;
  size_t first = first_above(pointer);
  if (first == count) return none;
  Block nearest = candidates[first].block;
  if (here.record && range_holds(here.range, pointer)) {
    if (is_stored_as_inner_pointer(here.range, stored)) return none;
    if (is_one_step_before(nearest.range, pointer)) return nearest;
    if (!are_arrays_of_a_size(here.range, nearest.range) || may_be_meant_for(here, pointer)) return none;
  } else {
    Block neighbour = block_after(pointer);
    if (neighbour.record && neighbour.record != nearest.record &&
        (is_one_step_before(neighbour.range, pointer) || !are_arrays_of_a_size(neighbour.range, nearest.range)))
      return none;
  }
  return next_unclaimed(first, pointer);
}
