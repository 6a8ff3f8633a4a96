// Most runs are a few whole words, and their bytes are defined and carry one mark or none. Four such words take one
// test.
#include "runtime/shadow/runs.h"
#include "runtime/shadow/words.h"

enum { LONG_RUN = 1024 }; // from here on, the functions for a single range are as quick
enum { GROUP = 4 };

typedef enum { SUMMARISE, MARK, UNMARK } Action;
typedef struct {
  Action action;
  uint64_t marks;   // in each byte; for a summary, all of them
  uint64_t summary; // the states that were seen
} Visit;

INLINE void visit_word(Visit *visit, uint8_t *shadow, size_t bytes) {
  uint64_t word = load_word(shadow) & low_bytes(bytes);
  if (visit->action == SUMMARISE) visit->summary |= unfolded(word);
  else if (LIKELY(!(word & ~visit->marks))) store_bytes(shadow, visit->action == MARK ? visit->marks : 0, bytes);
  else if (visit->action == MARK) store_bytes(shadow, changed(word, 0, visit->marks), bytes);
  else store_bytes(shadow, changed(word, visit->marks, 0), bytes);
}

INLINE void visit_words(Visit *visit, uint8_t *shadow, int64_t stride, size_t count) {
  for (; count >= GROUP; count -= GROUP, shadow += GROUP * stride) {
    uint64_t all = load_word(shadow) | load_word(shadow + stride) | load_word(shadow + 2 * stride) |
                   load_word(shadow + 3 * stride);
    if (UNLIKELY(all & ~visit->marks)) break;
    visit->summary |= all;
    if (visit->action == SUMMARISE) continue;
#pragma GCC unroll 4
    for (int i = 0; i < GROUP; i++) store_word(shadow + i * stride, visit->action == MARK ? visit->marks : 0);
  }
  for (; count; count--, shadow += stride) visit_word(visit, shadow, sizeof(uint64_t));
}

INLINE void visit_long_run(Visit *visit, Range run) {
  if (visit->action == SUMMARISE) visit->summary |= shadow_summary(run);
  else (visit->action == MARK ? rs_mark : rs_unmark)(run, (uint8_t)visit->marks);
}

INLINE void visit_strided(Visit *visit, uintptr_t start, StridedRun run) {
  uint8_t *shadow = shadow_of(start);
  size_t words = run.size / sizeof(uint64_t), rest = run.size % sizeof(uint64_t);
  if (run.size >= LONG_RUN) {
    for (size_t i = 0; i < run.count; i++, start += run.stride) visit_long_run(visit, (Range){start, run.size});
    return;
  }
  if (words == 1) visit_words(visit, shadow, run.stride, run.count);
  for (size_t i = 0; words > 1 && i < run.count; i++)
    visit_words(visit, shadow + (int64_t)i * run.stride, sizeof(uint64_t), words);
  for (size_t i = 0; rest && i < run.count; i++)
    visit_word(visit, shadow + (int64_t)i * run.stride + run.size - rest, rest);
}

INLINE uint64_t visit_runs(const Runs *runs, Action action, unsigned marks) {
  Visit visit = {action, repeated(marks & ALL_MARKS), 0};
  for (int64_t copy = 0; copy < runs->copies; copy++)
    for (const StridedRun *run = runs->list; run < runs->list + runs->length; run++)
      visit_strided(&visit, runs->base + copy * runs->extent + run->offset, *run);
  return visit.summary;
}

unsigned shadow_summary_of_runs(const Runs *runs) { return any_byte(visit_runs(runs, SUMMARISE, ALL_MARKS)); }

// A buffer may reach from the heap to a stack, over addresses that have no shadow. Then each run is taken by itself.
static void change_each_run(const Runs *runs, void (*change)(Range, unsigned), unsigned marks) {
  for (int64_t copy = 0; copy < runs->copies; copy++)
    for (const StridedRun *run = runs->list; run < runs->list + runs->length; run++)
      for (int64_t i = 0; i < (int64_t)run->count; i++)
        change((Range){runs->base + copy * runs->extent + run->offset + i * run->stride, run->size}, marks);
}

void rs_mark_runs(Range span, const Runs *runs, unsigned marks) {
  if (UNLIKELY(!shadow_covers(span) || span.size >> MARKED_REGION_BITS >= MARKED_REGIONS)) {
    change_each_run(runs, rs_mark, marks);
    return;
  }
  shadow_note_marked(span);
  visit_runs(runs, MARK, marks);
}

void rs_unmark_runs(Range span, const Runs *runs, unsigned marks) {
  if (UNLIKELY(!shadow_covers(span))) change_each_run(runs, rs_unmark, marks);
  else visit_runs(runs, UNMARK, marks);
}
