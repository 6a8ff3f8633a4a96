// The allocator and the program's own blocks against plain lists, under seeded loads.
// sources: src/base/*.c src/runtime/base/*.c src/runtime/shadow/*.c src/runtime/heap/*.c src/runtime/check/*.c
// sources: src/runtime/modules/*.c src/runtime/findings/*.c
// sources: src/runtime/arch/ARCH/*.c src/runtime/arch/ARCH/process/layout_*.c
// sources: src/runtime/regions/*.c src/runtime/languages/main_frame.c src/runtime/languages/runtimes.c
// needs: real-pages
// libraries: runtime_options pthread
#include "arch_cpu.h"
#include "runtime/check/check.h"
#include "runtime/heap/allocator.h"
#include "runtime/heap/custom.h"
#include "runtime/heap/spans.h"
#include "runtime/shadow/states.h"
#include "runtime_rig.h"

static const Routine FREE = {"free", FAMILY_MALLOC};

// The test has no translator, makes no NaN, and is no Python interpreter.
THREAD_LOCAL Cpu cpu;
bool python_is_present, rs_nans_exist;
void rs_nans_lose(Range range) { EXPECT(!range.size); }
StackId python_extend_allocation(StackId stack) { return stack; }

static void each_size_gets_the_smallest_class_that_holds_it(void) {
  for (size_t bytes = 32; bytes <= MAX_SLOT; bytes++) {
    unsigned size_class = class_of_bytes(bytes);
    EXPECT(size_class < CLASS_COUNT && bytes_of_class(size_class) >= bytes && bytes_of_class(size_class - 1) < bytes);
  }
}

static void expect_guarded(Range range) {
  HeapBlock block;
  EXPECT_EQUAL(shadow_plain_prefix(range), range.size);
  EXPECT_EQUAL(shadow_prefix_of((Range){range.start - 8, 8}, BYTE_FORBIDDEN), 8);
  EXPECT_EQUAL(shadow_prefix_of((Range){range_end(range), 8}, BYTE_FORBIDDEN), 8);
  uintptr_t probes[] = {range.start, range.start + range.size / 2, range_end(range)};
  for (size_t i = 0; i < COUNT_OF(probes); i++) {
    EXPECT(heap_block_near(probes[i], &block) && block.live);
    EXPECT(block.range.start == range.start && block.range.size == range.size);
  }
}

static size_t random_size(void) {
  return 1 + rig_random() % (1UL << (rig_random() % 100 ? 4 + rig_random() % 12 : 19));
}

// The load grows well past the point where red zones become narrow, and then shrinks until spans are reused.
static void blocks_stay_apart_and_guarded(const Site *site) {
  static Range live[30000];
  for (size_t step = 0; step < 6 * COUNT_OF(live); step++) {
    Range *range = &live[rig_random() % COUNT_OF(live)];
    void *memory = (void *)range->start;
    size_t size = random_size(), alignment = rig_random() % 16 ? 0 : 1UL << rig_random() % 14;
    if (!memory && step / (2 * COUNT_OF(live)) == 1) continue;
    if (!memory) {
      *range = (Range){(uintptr_t)heap_allocate(size, alignment, FAMILY_MALLOC, site), size};
      EXPECT_EQUAL(range->start % max_size(alignment, MIN_ALIGNMENT), 0);
      *(uint8_t *)range->start = (uint8_t)(range - live);
      continue;
    }
    expect_guarded(*range);
    EXPECT_EQUAL(*(uint8_t *)memory, (uint8_t)(range - live));
    if (rig_random() % 2) {
      size = rig_random() % 2 ? size : range->size + rig_random() % 64;
      *range = (Range){(uintptr_t)heap_resize(memory, size, 0, FREE, site), size};
    } else {
      heap_release(memory, FREE, HEAP_ANY_SIZE, site);
      EXPECT_EQUAL(shadow_prefix_of(*range, BYTE_FORBIDDEN), range->size);
      *range = (Range){0};
    }
  }
  EXPECT_EQUAL(heard.records[RECORD_FINDING], 0);
}

static void warm_blocks_of_changing_sizes_are_guarded(const Site *site) {
  for (int round = 0; round < 150; round++) {
    size_t size = (4 << 20) + rig_random() % (3 << 20);
    uint8_t *block = heap_allocate_zeroed(size, 0, FAMILY_MALLOC, site);
    expect_guarded((Range){(uintptr_t)block, size});
    EXPECT(!block[0] && !block[size / 16] && !block[size - 1]);
    if (round % 5) block[0] = block[size / 16] = block[size - 1] = 1;
    heap_release(block, FREE, HEAP_ANY_SIZE, site);
  }
}

static void small_steps_seldom_move_a_block(const Site *site) {
  enum { STEP = 1000, STEPS = 20000 };
  Range range = {(uintptr_t)heap_allocate(STEP, 0, FAMILY_MALLOC, site), STEP};
  size_t bytes_moved = 0;
  for (int step = 1; step < 2 * STEPS - 1; step++) {
    size_t size = step < STEPS ? range.size + STEP : range.size - STEP;
    uintptr_t start = (uintptr_t)heap_resize((void *)range.start, size, 0, FREE, site);
    if (start != range.start) bytes_moved += size;
    range = (Range){start, size};
    EXPECT_EQUAL(shadow_plain_prefix((Range){range_end(range) - STEP, 2 * STEP}), STEP);
    EXPECT_EQUAL(shadow_prefix_of((Range){range_end(range), 8}, BYTE_FORBIDDEN), 8);
    if (step % 1000 == 0) expect_guarded(range);
  }
  EXPECT(bytes_moved < 10UL * STEP * STEPS);
}

// The observer runs between the test that a block is live and its release, where another thread can come in.
static void release_meanwhile(Range block, const Site *site) {
  rs_unmark(block, MARK_SENDING);
  heap_release((void *)block.start, FREE, HEAP_ANY_SIZE, site);
}

static void only_one_of_two_releases_at_once_passes(const Site *site) {
  void *block = heap_allocate(100, 0, FAMILY_MALLOC, site);
  rs_mark(range_at(block, 100), MARK_SENDING);
  program_has_threads = true;
  heap_observers.releasing = release_meanwhile;
  heap_release(block, FREE, HEAP_ANY_SIZE, site);
  EXPECT_EQUAL(heard.records[RECORD_FINDING], 1);
  EXPECT_EQUAL(heard.last_finding.fault, FAULT_DOUBLE_FREE);
}

static size_t resident_bytes(void) {
  size_t pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  EXPECT(file && fscanf(file, "%*u %zu", &pages) == 1); // NOLINT(cert-err34-c)
  fclose(file);
  return pages * PAGE_BYTES;
}

// Enough of each size for sparse spans, and for mapped red zones to give way to narrow ones.
static void untouched_blocks_cost_little(size_t size, size_t allowed_each, const Site *site) {
  static uint8_t *blocks[3000];
  size_t before = resident_bytes();
  for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = heap_allocate_zeroed(size, 0, FAMILY_MALLOC, site);
  EXPECT(resident_bytes() < before + allowed_each * COUNT_OF(blocks));
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    if (i % 50 == 0) expect_guarded((Range){(uintptr_t)blocks[i], size});
    EXPECT(!blocks[i][0] && !blocks[i][size / 2] && !blocks[i][size - 1]);
    heap_release(blocks[i], FREE, HEAP_ANY_SIZE, site);
  }
}

static void custom_blocks_match_a_map_of_bytes(void) {
  enum { SPACE = 2000, BASE = 1 << 20 };
  static Range holder[SPACE + 64];
  for (int step = 0; step < 20000; step++) {
    Range added = {BASE + rig_random() % SPACE, 1 + rig_random() % 40};
    custom_add(added, 0, 0, 0);
    for (size_t at = 0; at < COUNT_OF(holder); at++)
      if (range_holds(added, BASE + at)) holder[at] = added;
      else if (ranges_overlap(holder[at], added)) holder[at] = (Range){0};
    size_t probe = rig_random() % SPACE;
    Block block = custom_block_near(BASE + probe);
    EXPECT(block.range.start == holder[probe].start && block.range.size == holder[probe].size);
  }
}

int main(void) {
  rig_start();
  if (!shadow_start()) return EXIT_SKIPPED;
  check_start();
  heap_start();
  heap_observers = (HeapObservers){.releasing = check_release, .moved = check_copy_definedness};
  each_size_gets_the_smallest_class_that_holds_it();
  untouched_blocks_cost_little(2 * MIB, 20 * KIB, &SITE_OF_CALLER());
  untouched_blocks_cost_little(60 * KIB, 90 * KIB, &SITE_OF_CALLER());
  blocks_stay_apart_and_guarded(&SITE_OF_CALLER());
  warm_blocks_of_changing_sizes_are_guarded(&SITE_OF_CALLER());
  small_steps_seldom_move_a_block(&SITE_OF_CALLER());
  only_one_of_two_releases_at_once_passes(&SITE_OF_CALLER());
  custom_blocks_match_a_map_of_bytes();
}
