// The shadow against a model that keeps one plain record for each byte, and the cost of large ranges.
// sources: src/base/*.c src/runtime/base/*.c src/runtime/shadow/*.c
// sources: src/runtime/modules/*.c src/runtime/findings/*.c
// sources: src/runtime/arch/ARCH/*.c src/runtime/arch/ARCH/process/layout_*.c
// needs: real-pages
// libraries: runtime_options pthread
#include "runtime/shadow/reclaim.h"
#include "runtime/shadow/runs.h"
#include "runtime/shadow/states.h"
#include "runtime_rig.h"
#include <sys/mman.h>

enum { SIZE = 700 };
static uint8_t memory[SIZE];
static struct {
  uint8_t bits, marks;
  bool forbidden, fresh;
} model[SIZE];

typedef enum { SET_DEFINED, SET_FRESH, SET_FORBIDDEN, MARK, UNMARK, DEFINE, UNDEFINE, WRITE_BITS, CHANGES } Change;

static Range test_range(size_t first, size_t size) { return (Range){(uintptr_t)memory + first, size}; }

static void change_model(Change change, size_t at, unsigned marks, uint8_t bits) {
  __auto_type byte = &model[at];
  if (change <= SET_FORBIDDEN) {
    *byte = (__typeof__(*byte)){change == SET_FRESH ? 0xff : 0, 0, change == SET_FORBIDDEN, change == SET_FRESH};
  } else if (byte->forbidden) {
    return;
  } else if (change == MARK || change == UNMARK) {
    byte->marks = change == MARK ? byte->marks | marks : byte->marks & ~marks;
  } else {
    byte->bits = change == DEFINE ? 0 : change == UNDEFINE ? 0xff : bits;
    byte->fresh = false;
  }
}

static void change_both(size_t first, size_t size, OriginId origin) {
  Change change = rig_random() % CHANGES;
  if (!HAS_TRANSLATOR && (change == SET_FRESH || change >= UNDEFINE)) change = SET_DEFINED; // there are no origins
  unsigned marks = rig_random() & ALL_MARKS;
  uint8_t bits[SIZE];
  for (size_t i = 0; i < size; i++) bits[i] = (uint8_t[]){0, 0, 0xff, (uint8_t)rig_random()}[rig_random() % 4];
  Range range = test_range(first, size);
  switch (change) {
  case SET_DEFINED: shadow_set_defined(range); break;
  case SET_FRESH: shadow_set_fresh(range); break;
  case SET_FORBIDDEN: shadow_set_forbidden(range); break;
  case MARK: rs_mark(range, marks); break;
  case UNMARK: rs_unmark(range, marks); break;
  case DEFINE: rs_mark_defined(range); break;
  case UNDEFINE: shadow_undefine(range, origin); break;
  default: shadow_write_bits(range, bits, origin);
  }
  for (size_t i = 0; i < size; i++) {
    change_model(change, first + i, marks, bits[i]);
    if (change >= UNDEFINE && model[first + i].bits) EXPECT_EQUAL(*origin_slot_of(range.start + i), origin);
  }
}

static OriginId origin_of_fresh(uintptr_t address, const Site *site) {
  (void)site;
  EXPECT_EQUAL(state_at(address), BYTE_FRESH);
  return UINT32_MAX;
}

static void copy_both(size_t first, size_t size) {
  size_t to =
      rig_random() % 2 ? min_size(first + rig_random() % 20 - 10, SIZE - size) : rig_random() % (SIZE - size + 1);
  uint8_t bits[SIZE];
  for (size_t i = 0; i < size; i++) bits[i] = model[first + i].bits;
  shadow_copy((uintptr_t)memory + to, test_range(first, size), origin_of_fresh, NULL);
  for (size_t i = 0; i < size; i++) {
    change_model(WRITE_BITS, to + i, 0, bits[i]);
    EXPECT(!model[to + i].bits || *origin_slot_of((uintptr_t)memory + to + i));
  }
}

static void compare(size_t first, size_t size) {
  Range range = test_range(first, size);
  uint8_t bits[SIZE + 1];
  bits[size] = 0x5a;
  size_t first_undefined = shadow_read_bits(range, bits);
  EXPECT_EQUAL(bits[size], 0x5a);
  size_t plain = size, defined = size, allowed = size, unmarked = size;
  unsigned marks = 0;
  for (size_t i = size; i--;) {
    __auto_type byte = model[first + i];
    EXPECT_EQUAL(bits[i], byte.bits);
    EXPECT_EQUAL(*shadow_of(range.start + i) == SHADOW_FRESH, byte.fresh && !byte.marks);
    if (byte.bits || byte.marks || byte.forbidden) plain = i;
    if (byte.bits) defined = i;
    if (byte.forbidden) allowed = i;
    if (byte.marks & MARK_RECEIVING) unmarked = i;
    marks |= byte.marks;
  }
  EXPECT_EQUAL(shadow_plain_prefix(range), plain);
  EXPECT_EQUAL(rs_is_plain(range), plain == size);
  EXPECT_EQUAL(first_undefined, defined);
  EXPECT_EQUAL(rs_defined_prefix(range), defined);
  EXPECT_EQUAL(shadow_prefix_without(range, BYTE_FORBIDDEN), allowed);
  EXPECT_EQUAL(rs_unmarked_prefix(range, MARK_RECEIVING), unmarked);
  EXPECT(!marks || shadow_may_be_marked(range));
  EXPECT_EQUAL(shadow_summary(range) & ALL_MARKS, marks);
}

static void mark_runs_of_both(void) {
  StridedRun list[2];
  for (size_t i = 0; i < COUNT_OF(list); i++)
    list[i] = (StridedRun){(int64_t)(rig_random() % 50), (int64_t)(rig_random() % 80) - 40,
                           rig_random() % 2 ? sizeof(uint64_t) : 1 + rig_random() % 40, 1 + rig_random() % 4};
  Runs runs = {(uintptr_t)memory + SIZE / 2, list, COUNT_OF(list), 2, (int64_t)(rig_random() % 200) - 100};
  Change change = rig_random() % 2 ? MARK : UNMARK;
  unsigned marks = rig_random() & ALL_MARKS, summary = 0;
  (change == MARK ? rs_mark_runs : rs_unmark_runs)(test_range(0, SIZE), &runs, marks);
  for (int64_t copy = 0; copy < runs.copies; copy++) {
    for (const StridedRun *run = list; run < list + COUNT_OF(list); run++) {
      for (int64_t i = 0; i < (int64_t)run->count; i++) {
        size_t first = SIZE / 2 + copy * runs.extent + run->offset + i * run->stride;
        for (size_t at = first; at < first + run->size; at++) change_model(change, at, marks, 0);
        summary |= shadow_summary(test_range(first, run->size));
      }
    }
  }
  EXPECT_EQUAL(shadow_summary_of_runs(&runs), summary);
}

static void agrees_with_the_model(void) {
  for (OriginId round = 1; round < 40000; round++) {
    size_t first = rig_random() % SIZE, size = rig_random() % (SIZE - first + 1);
    change_both(first, round % 3 ? size % 24 : size, round);
    first = rig_random() % SIZE;
    if (round % 5 == 0) mark_runs_of_both();
    if (round % 7 == 0) copy_both(first, rig_random() % (SIZE - first + 1));
    compare(first, rig_random() % (SIZE - first + 1));
  }
}

static size_t resident_bytes(void) {
  FILE *file = fopen("/proc/self/statm", "r");
  char line[200];
  EXPECT(file && fgets(line, sizeof line, file) && !fclose(file));
  return strtoul(strchr(line, ' '), NULL, 10) * PAGE_BYTES;
}

static void expect_filled(Range range, uint8_t value) {
  EXPECT_EQUAL(*shadow_of(range.start - 1) | *shadow_of(range_end(range)), 0);
  for (size_t at = 0; at < range.size; at += range.size / 37) EXPECT_EQUAL(*shadow_of(range.start + at), value);
  EXPECT_EQUAL(*shadow_of(range_end(range) - 1), value);
}

static void untouched_memory_costs_nothing(void) {
  size_t before = resident_bytes();
  Range huge = {HEAP_SPACE.start + 4099, (4ULL << 30) + 5};
  shadow_set_fresh(huge);
  expect_filled(huge, SHADOW_FRESH);
  *shadow_of(huge.start + 100000) = 0; // must not show through in other pages
  shadow_set_forbidden(huge);
  expect_filled(huge, BYTE_FORBIDDEN);
  for (int descriptor = 100; descriptor < 1024; descriptor++)
    if (descriptor != channel_descriptor()) close(descriptor);
  shadow_set_fresh(huge);
  expect_filled(huge, SHADOW_FRESH);
  shadow_set_defined(huge);
  expect_filled(huge, BYTE_DEFINED);
  for (size_t i = 0; i < 1000; i++) shadow_set_fresh((Range){HEAP_SPACE.start + (i << 21), 1 << 20});
  EXPECT(resident_bytes() - before < 32 << 20);
}

static void marks_on_untouched_memory_cost_nothing(void) {
  size_t before = resident_bytes();
  Range window = {HEAP_SPACE.start + (16ULL << 30) + 77, 256 << 20};
  uintptr_t set = window.start + window.size / 3, end = range_end(window);
  shadow_set_fresh(window);
  rs_mark_defined((Range){set, 1});
  rs_mark(window, MARK_WATCH_STORES);
  EXPECT(resident_bytes() - before < 32 << 20);
  for (uintptr_t at = window.start; at < end; at += window.size / 301)
    EXPECT_EQUAL(unfolded(*shadow_of(at)), BYTE_FRESH | MARK_WATCH_STORES);
  EXPECT_EQUAL(*shadow_of(set), MARK_WATCH_STORES);
  EXPECT_EQUAL(*shadow_of(window.start - 1) | *shadow_of(end), 0);
  rs_unmark(window, MARK_WATCH_STORES);
  EXPECT_EQUAL(shadow_prefix_of(window, BYTE_FRESH), set - window.start);
  EXPECT_EQUAL(shadow_summary(window), BYTE_FRESH);
}

static void filled_blocks_give_their_shadow_back(void) {
  Range block = {HEAP_SPACE.start + (8ULL << 30), 32 << 20};
  EXPECT(!mprotect((void *)block.start, block.size, PROT_READ | PROT_WRITE));
  memset((void *)block.start, 1, block.size);
  shadow_set_fresh(block);
  uintptr_t unset = block.start + block.size / 3, owned = unset + block.size / 3;
  memset(shadow_of(block.start), 0, block.size);
  *shadow_of(unset) = SHADOW_FRESH;
  rs_mark((Range){owned, 1}, MARK_SENDING);
  size_t before = resident_bytes();
  reclaim_now();
  EXPECT(before - resident_bytes() > block.size * 9 / 10);
  EXPECT_EQUAL(rs_defined_prefix(block), unset - block.start);
  EXPECT_EQUAL(rs_unmarked_prefix(block, MARK_SENDING), owned - block.start);
}

static void the_program_can_map_only_what_has_shadow(void) {
  for (uintptr_t unit = 0; unit < 128; unit++) {
    void *hint = (void *)((unit << UNIT_BITS) + (1 << 30));
    void *page = mmap(hint, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(rs_is_plain((Range){(uintptr_t)page, PAGE_BYTES}));
  }
  EXPECT(!rs_is_plain((Range){0, 4}) && !rs_is_plain((Range){1ULL << 63, 4}));
  EXPECT(!rs_is_plain((Range){(uintptr_t)shadow_of(HEAP_SPACE.start), 4}));
  EXPECT(!rs_is_plain((Range){HEAP_SPACE.start, SIZE_MAX}));
}

int main(void) {
  rig_start();
  if (!shadow_start()) return EXIT_SKIPPED;
  agrees_with_the_model();
  the_program_can_map_only_what_has_shadow();
  if (!HAS_TRANSLATOR) return 0; // the rest is about undefined bytes
  filled_blocks_give_their_shadow_back();
  untouched_memory_costs_nothing();
  marks_on_untouched_memory_cost_nothing();
}
