// Counting by call stack would slow every allocation. So the live blocks are added up now and then, in at most a
// two-hundredth of the time. Other threads go on meanwhile, which only blurs the figures.
#include "runtime/heap/growth.h"
#include "runtime/base/status.h"
#include "runtime/heap/block.h"
#include "runtime/heap/by_stack.h"
#include "runtime/heap/owners.h"
#include <time.h>

enum {
  NOTES_PER_LOOK = 64, // at the clock, unless the heap is larger than at the last look
  SHORTEST_PAUSE_MS = 200,
  PAUSE_PER_COST = 200,
  SAMPLES_PER_DOUBLING = 16, // of the time that the process has run
  RISES = 3,                 // make a site one that keeps growing
  LEAST_GROWTH = 64 * KIB,
};

typedef struct {
  StackId stack;
  uint32_t rises;
  uint64_t bytes, blocks; // in the sample that is being taken
  Growth growth;          // up to its highest sample
} SiteGrowth;

static ByStack sites = {.entry_bytes = sizeof(SiteGrowth)};
static int64_t began_ms, sampled_ms, next_ms;

static int64_t clock_microseconds(clockid_t clock) {
  struct timespec now = {0};
  RAW_SYSCALL(SYS_clock_gettime, clock, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void add_block(Block block, void *unused) {
  (void)unused;
  if (block.record->owner == OWNER_LIBRARY || block.range.size >= HEAP_SPACE.size) return;
  SiteGrowth *site = by_stack_entry(&sites, block.record->allocated);
  site->bytes += block.range.size;
  site->blocks++;
}

static uint64_t grown(const Growth *growth) { return growth->bytes - growth->first_bytes; }

static void post(const SiteGrowth *site) {
  size_t least = 0;
  for (size_t i = 1; i < status_board.site_count; i++)
    if (grown(&status_board.sites[i].growth) < grown(&status_board.sites[least].growth)) least = i;
  if (status_board.site_count < STATUS_SITES) least = status_board.site_count++;
  else if (grown(&site->growth) <= grown(&status_board.sites[least].growth)) return;
  status_board.sites[least].stack = frames_of(site->stack);
  status_board.sites[least].growth = site->growth;
}

// A site that goes up and down counts only the samples that pass all earlier ones. Losing half its growth resets it.
static void judge_site(void *entry) {
  SiteGrowth *site = entry;
  Growth *growth = &site->growth;
  if (!growth->first_ms || site->bytes < growth->first_bytes + grown(growth) / 2) {
    *growth = (Growth){site->bytes, site->blocks, site->bytes, sampled_ms, sampled_ms};
    site->rises = 0;
  } else if (site->bytes > growth->bytes) {
    *growth = (Growth){site->bytes, site->blocks, growth->first_bytes, growth->first_ms, sampled_ms};
    site->rises++;
  }
  site->bytes = site->blocks = 0;
  if (site->rises >= RISES && grown(growth) >= LEAST_GROWTH && growth_is_recent(growth, sampled_ms) &&
      owner_by_stack(site->stack, OWNER_LIBC) != OWNER_LIBRARY)
    post(site);
}

static void sample(int64_t now_ms) {
  int64_t before = clock_microseconds(CLOCK_THREAD_CPUTIME_ID);
  sampled_ms = now_ms;
  blocks_visit_live(add_block, NULL);
  status_board.site_count = 0;
  by_stack_visit(&sites, judge_site);
  int64_t cost = clock_microseconds(CLOCK_THREAD_CPUTIME_ID) - before;
  next_ms = now_ms +
            larger(larger(SHORTEST_PAUSE_MS, cost * PAUSE_PER_COST / 1000), (now_ms - began_ms) / SAMPLES_PER_DOUBLING);
}

void growth_note(int64_t live_bytes) {
  static THREAD_LOCAL int64_t bytes_at_look;
  static THREAD_LOCAL unsigned notes;
  static bool is_busy;
  if (live_bytes <= bytes_at_look && ++notes < NOTES_PER_LOOK) return;
  bytes_at_look = live_bytes;
  notes = 0;
  int64_t now_ms = clock_microseconds(CLOCK_MONOTONIC) / 1000;
  if (!began_ms) began_ms = now_ms, next_ms = now_ms + SHORTEST_PAUSE_MS;
  if (now_ms < next_ms || locks_held || __atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE)) return;
  sample(now_ms);
  __atomic_clear(&is_busy, __ATOMIC_RELEASE);
}
