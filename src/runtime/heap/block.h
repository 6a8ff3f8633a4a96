// block.h: what the parts of the heap share: the record of a block, and the division of HEAP_SPACE.
//
//   | spans of small blocks, 1/4 | slots of large blocks, 1/2 | unused | records of the spans, 1/8 |
#pragma once
#include "arch_strings.h"
#include "runtime/heap/heap.h"

typedef struct {
  StackId allocated, freed; // of two threads that free the block at once, the one that sets `freed` wins
  uint16_t slack;           // for a small block, the bytes of its slot that it leaves to the red zone
  uint8_t used : 1, live : 1, family : 3, owner : 2;
  uint8_t partly_forbidden : 1; // freed, and forbidden only where it was touched
  uint8_t : 0;                  // any thread may set the rest, which must not write `live` back
  uint8_t skips_canaries : 1;   // it has none, or see rs_expect_overrun
  uint8_t by_mpi_code : 1;      // not by libc or another library, in the course of an MPI call
  uint8_t retained : 1;         // see rs_retain
  uint8_t regrown : 1;          // realloc made it
  uint8_t reach : 4;            // the leak scan's mark
} Record;

typedef struct {
  Range range;
  Record *record; // NULL when there is no block
} Block;

typedef void BlockVisitor(Block block, void *argument);

// The block, live or freed, whose slot holds `address`.
Block block_in_slot(uintptr_t address);
// Likewise, the one whose start the red zone at `address` guards.
Block block_after(uintptr_t address);
void blocks_visit_live(BlockVisitor *visit, void *argument); // by address

static inline Range small_space(void) { return (Range){HEAP_SPACE.start, HEAP_SPACE.size / 4}; }
static inline Range large_space(void) { return (Range){HEAP_SPACE.start + HEAP_SPACE.size / 4, HEAP_SPACE.size / 2}; }
// Each rank leaves out the start of both, so that a pointer that came from another rank is as wild as it is natively.
static inline size_t space_left_out(void) { return (size_t)(rs_settings()->rank % 31) * (HEAP_SPACE.size / 512); }
static inline uintptr_t record_space(void) { return range_end(HEAP_SPACE) - HEAP_SPACE.size / 8; }

enum { HEAP_LOCK_ORDER = 10, MIN_ALIGNMENT = 16, KIB = 1 << 10, MIB = 1 << 20 };

bool space_open(Range range); // makes reserved addresses usable
// No lock may be held for these two.
bool space_give_back(Range pages);                // false if they must stay as they are
void space_discard(Range pages);                  // likewise, but they read as zero in any case
bool is_all_zero(const void *bytes, size_t size); // of at most SMALLEST_PAGE

// Fills whole words, so up to seven bytes after `size` change too.
static inline void fill_words(uint8_t *bytes, uint8_t value, size_t size) {
  uint64_t word = repeated(value);
  if (size > BULK_WORDS_BYTES) {
    bulk_fill_words(bytes, word, (size + 7) / 8);
    return;
  }
  for (size_t at = 0; at < size; at += 8) *(volatile uint64_t *)(bytes + at) = word;
}

// Gives `range`, which starts on a word, the shadow `value`, and forbids the rest of its last word.
static inline void set_block_shadow(Range range, uint8_t value) {
  uint8_t *shadow = shadow_of(range.start);
  size_t whole = round_down(range.size, 8);
  uint64_t beyond = ~0ULL << (range.size - whole) * 8;
  fill_words(shadow, value, whole);
  *(uint64_t *)(shadow + whole) = (repeated(value) & ~beyond) | (repeated(BYTE_FORBIDDEN) & beyond);
}
