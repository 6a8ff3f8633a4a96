#include "runtime/heap/shifted.h"
#include "base/table.h"
#include "runtime/base/thread.h"
#include "runtime/heap/reach.h"
#include "runtime/modules/modules.h"

enum {
  MAX_SHIFT_IN_SIZES = 4096, // a word that is further below a block is more likely text, or a number
  MAX_PASSED = 64,
  SMALLEST_ARRAY = 64,
  SMALLEST_TABLE = 3,
  TRIES_PER_POINTER = 256, // with the next, keeps the search for tables linear
  SPARE_TRIES = 1 << 22,
};

typedef struct {
  Block block;
  uintptr_t pointer; // that it was taken for the source of
} Candidate;

typedef struct {
  Candidate *items; // by address
  size_t count;
} Candidates;

static Candidates unreached, uncertain; // when the search began; the second holds the first
static int64_t tries_left;

static void append(Candidates *list, Block block) {
  list->items = with_room(list->items, list->count, sizeof *list->items);
  list->items[list->count++] = (Candidate){block, 0};
}

static void note_candidate(Block block, void *unused) {
  (void)unused;
  if (block.record->reach == REACH_NONE) append(&unreached, block);
  if (block.record->reach < REACH_CERTAIN) append(&uncertain, block);
}

bool shifted_begin(void) {
  unreached.count = uncertain.count = 0;
  tries_left = SPARE_TRIES;
  blocks_visit_live(note_candidate, NULL);
  return unreached.count;
}

bool shifted_any_unreached(void) {
  for (size_t i = 0; i < unreached.count; i++)
    if (unreached.items[i].block.record->reach == REACH_NONE) return true;
  return false;
}

static Candidate *end_of(const Candidates *list) { return list->items + list->count; }

static Candidate *first_above(const Candidates *list, uintptr_t pointer) {
  size_t low = 0, high = list->count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (list->items[middle].block.range.start <= pointer) low = middle + 1;
    else high = middle;
  }
  return list->items + low;
}

// ---- Single pointers ----

// Where several arrays are shifted alike, which pointer is whose cannot be told. Each stands for one of them.
static Block next_unclaimed(Candidate *first, uintptr_t pointer) {
  for (Candidate *next = first; next < end_of(&unreached) && next < first + MAX_PASSED; next++) {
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

// Libraries keep pools and thread-local data in mappings, which do not show whose they are.
static bool may_be_of_library(uintptr_t place) {
  return !range_holds(HEAP_SPACE, place) && !module_at(place) && !range_holds(this_thread.stack, place);
}

// A pointer near the start is one past ghost cells or a header.
static bool may_be_meant_for(Block block, uintptr_t pointer) {
  if (block.record->reach == REACH_SHIFTED) return false;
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
  if (pointer % PAGE_BYTES == 0 && may_be_of_library(stored->place)) return none; // the edge of a region
  Candidate *first = first_above(&unreached, pointer);
  if (first == end_of(&unreached)) return none;
  Block nearest = first->block;
  if (here.record && range_holds(here.range, pointer)) {
    if (is_stored_as_inner_pointer(here.range, stored) || may_be_of_library(stored->place)) return none;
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

// ---- Tables ----

// Whether each pointer, plus `shift`, lies in a live block from that stack; at its start, if the shift is not 0.
static bool all_lead_to(StackId allocated, const uintptr_t *pointers, size_t count, size_t shift) {
  for (size_t i = 0; i < count; i++) {
    tries_left--;
    uintptr_t pointer = pointers[i] + shift;
    Block block = block_in_slot(pointer);
    if (!block.record || !block.record->live || block.record->allocated != allocated) return false;
    if (shift ? pointer != block.range.start : pointer - block.range.start > block.range.size) return false;
  }
  return true;
}

// Blocks of a size are evenly spaced, so several shifts may fit. The nearest call stack whose blocks no other table has
// claimed is taken, and for that the greatest shift.
size_t shifted_alike(const uintptr_t *pointers, size_t count) {
  if (count < SMALLEST_TABLE) return 0;
  tries_left += (int64_t)count * TRIES_PER_POINTER;
  Block here = block_in_slot(pointers[0]);
  if (here.record && all_lead_to(here.record->allocated, pointers, count, 0)) return 0;
  uintptr_t lowest = pointers[0], highest = lowest;
  for (size_t i = 1; i < count; i++) lowest = min_size(lowest, pointers[i]), highest = max_size(highest, pointers[i]);
  Candidate *found = NULL, *last = first_above(&uncertain, highest);
  for (int stacks = 0; lowest < highest && last < end_of(&uncertain) && stacks < MAX_PASSED && tries_left-- > 0;
       last++) {
    size_t shift = last->block.range.start - highest;
    StackId allocated = last->block.record->allocated;
    if (last->pointer == highest) return shift; // in an earlier round
    if (shift >> MAX_SHIFT_BITS || (found && allocated != found->block.record->allocated)) break;
    stacks += last > uncertain.items && last[-1].block.record->allocated != allocated;
    if (last->block.record->reach < REACH_SHIFTED && all_lead_to(allocated, pointers, count, shift)) found = last;
  }
  if (!found) return 0;
  found->pointer = highest;
  return found->block.range.start - highest;
}
