#include "runtime/shadow/reclaim.h"
#include "runtime/base/thread.h"
#include "runtime/shadow/states.h"
#include "runtime/shadow/templates.h"

enum {
  MAX_WATCHED = 256,
  SMALLEST_RUN = 256 << 10, // less fits in the cache anyway
  PAUSE_PER_COST = 32,      // a look that finds nothing is followed by a pause this many times as long
  PAGES_PER_QUESTION = 512,
};

typedef struct {
  Range pages; // empty in an unused slot
  uint64_t since, due;
} Watched;

uint64_t reclaim_due;
static Lock lock;
static Watched watched[MAX_WATCHED];
static size_t next_slot;
static uint64_t
    rest_until; // pays for all the looks that found nothing, since a program may make large blocks without end

void reclaim_start(void) { lock_enrol(&lock, ORDER_RECLAIM); }

void reclaim_watch(Range pages) {
  if (pages.size < SMALLEST_RUN) return;
  shadow_reclaim();
  lock_acquire(&lock);
  uint64_t now = cycle_count();
  reclaim_due = max_size(now, rest_until);
  watched[next_slot++ % MAX_WATCHED] = (Watched){pages, now, now};
  lock_release(&lock);
}

// Looks at pages in order, and remembers the longest stretch that it could not hand back.
typedef struct {
  uintptr_t kept_from, run_from;
  Range longest_kept;
} Sweep;

static void note_kept(Sweep *sweep, uintptr_t end) {
  if (end - sweep->kept_from > sweep->longest_kept.size)
    sweep->longest_kept = (Range){sweep->kept_from, end - sweep->kept_from};
}

static void end_run(Sweep *sweep, uintptr_t end) {
  size_t size = end - sweep->run_from;
  if (size >= SMALLEST_RUN && template_uncover((Range){(uintptr_t)shadow_of(sweep->run_from), size})) {
    note_kept(sweep, sweep->run_from);
    sweep->kept_from = end;
  }
  sweep->run_from = end + PAGE_BYTES;
}

// The shadow of a page that the program never touched is not read, since that would bring it in.
static Range sweep_pages(Range pages) {
  Sweep sweep = {pages.start, pages.start, {0}};
  uint8_t resident[PAGES_PER_QUESTION] = {0};
  for (uintptr_t page = pages.start, index = 0; page < range_end(pages); page += PAGE_BYTES, index++) {
    if (index % PAGES_PER_QUESTION == 0 &&
        RAW_SYSCALL(SYS_mincore, page, min_size(range_end(pages) - page, sizeof resident * PAGE_BYTES), resident))
      return (Range){0};
    if (!(resident[index % PAGES_PER_QUESTION] & 1) || shadow_plain_prefix((Range){page, PAGE_BYTES}) < PAGE_BYTES)
      end_run(&sweep, page);
  }
  end_run(&sweep, range_end(pages));
  note_kept(&sweep, range_end(pages));
  return sweep.longest_kept.size >= SMALLEST_RUN ? sweep.longest_kept : (Range){0};
}

static void look_at(Watched *entry) {
  uint64_t began = cycle_count();
  size_t before = entry->pages.size;
  entry->pages = sweep_pages(entry->pages);
  uint64_t now = cycle_count(), cost = now - began;
  bool paid_off = entry->pages.size < before / 2;
  entry->due = now + (paid_off ? cost : max_size(cost * PAUSE_PER_COST, (now - entry->since) / 4));
  if (!paid_off) rest_until = max_size(rest_until, now) + cost * PAUSE_PER_COST;
}

void reclaim_now(void) {
  // What another thread wrote to the shadow between the look and the handing back would be lost.
  bool alone = !this_thread.of_library && rs_program_threads(NULL, 0) == 1;
  lock_acquire(&lock);
  uint64_t now = cycle_count(), due = 0;
  for (Watched *entry = watched; alone && entry < watched + min_size(next_slot, MAX_WATCHED); entry++) {
    if (entry->pages.size && entry->due <= now) look_at(entry);
    if (entry->pages.size && (!due || entry->due < due)) due = entry->due;
  }
  reclaim_due = due ? max_size(due, rest_until) : 0;
  lock_release(&lock);
}
