// zeroing.h: a new block of the program's reads as zero, so that a write which ranksan did not see can be noticed.
// Memory that was never used is zero already. A call stack that keeps reusing memory soon stops paying for this, unless
// such a write has been noticed in the process. Any thread may call, from any instruction.
#pragma once
#include "runtime/heap/block.h"

enum { ZEROING_STACKS = 1 << 16, ZEROING_BUDGET = 4096 };
extern uint16_t zeroing_spent[ZEROING_STACKS] __attribute__((visibility("hidden")));

static inline bool is_zeroing(StackId stack) { return zeroing_spent[stack % ZEROING_STACKS] < ZEROING_BUDGET; }
void zero_reused(Range range, StackId stack);
void zero_resized(Block old, size_t size); // it has changed its size in place

typedef struct {
  Range range;
  StackId allocated;
  bool had_no_pages; // when it was allocated, apart from those that it shares with its neighbours
} ZeroedBlock;
// False unless `address` lies in a live block whose fresh bytes were zero.
bool zeroed_block_at(uintptr_t address, ZeroedBlock *block);
// Fresh bytes were copied onto those of the block at `address`, and have stayed fresh.
void zeroing_note_copy(uintptr_t address, bool of_zeroes);

// Whether any block from that stack was written from outside.
void note_written_from_outside(StackId allocated);
bool was_written_from_outside(StackId allocated);
