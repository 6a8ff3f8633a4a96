#include "runtime/heap/zeroing.h"
#include "runtime/heap/custom.h"
#include "runtime/heap/large.h"

// The budget thus lasts for 1 MB, and for 8 to 1,024 blocks.
enum { BYTES_PER_UNIT = 256, LEAST_COST = 4, GREATEST_COST = ZEROING_BUDGET / 8 };

// Stacks that share an entry, and threads that change one at once, only move the end of its budget.
uint16_t zeroing_spent[ZEROING_STACKS];
static bool written[ZEROING_STACKS], any_written;

static void spend(StackId stack, size_t cost) {
  uint16_t *spent = &zeroing_spent[stack % ZEROING_STACKS];
  *spent = (uint16_t)min_size(*spent + cost, ZEROING_BUDGET);
}

// Pages that are zero already may be untouched, and stay so.
void zero_reused(Range range, StackId stack) {
  for (uintptr_t at = range.start, end; at < range_end(range); at = end) {
    end = min_size(round_up(at + 1, SMALLEST_PAGE), range_end(range));
    if (range.size < SMALLEST_PAGE || !is_all_zero((void *)at, end - at)) memset((void *)at, 0, end - at);
  }
  if (any_written) spend(stack, !zeroing_spent[stack % ZEROING_STACKS]);
  else spend(stack, min_size(max_size(range.size / BYTES_PER_UNIT, LEAST_COST), GREATEST_COST));
}

// What a large block gives up is cleared at once, so that growing one need not look at its new pages.
void zero_resized(Block old, size_t size) {
  size_t low = min_size(size, old.range.size), high = max_size(size, old.range.size);
  if (is_zeroing(old.record->allocated) && (size == low || old.record->slack || large_is_reused(old)))
    zero_reused((Range){old.range.start + low, high - low}, old.record->allocated);
}

bool zeroed_block_at(uintptr_t address, ZeroedBlock *found) {
  if (!range_holds(HEAP_SPACE, address) || custom_block_near(address).record) return false;
  Block block = block_in_slot(address);
  if (!block.record || !block.record->live || block.record->owner != OWNER_PROGRAM) return false;
  StackId stack = block.record->allocated;
  *found = (ZeroedBlock){block.range, stack, !zeroing_spent[stack % ZEROING_STACKS]};
  return range_holds(block.range, address) && is_zeroing(stack);
}

void zeroing_note_copy(uintptr_t address, bool of_zeroes) {
  ZeroedBlock block;
  if (zeroed_block_at(address, &block)) spend(block.allocated, of_zeroes ? block.had_no_pages : ZEROING_BUDGET);
}

void note_written_from_outside(StackId allocated) { any_written = written[allocated % ZEROING_STACKS] = true; }
bool was_written_from_outside(StackId allocated) { return written[allocated % ZEROING_STACKS]; }
