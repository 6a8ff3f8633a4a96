// Most runs are a few whole words, and their bytes are defined and carry one mark or none. Such a word takes one test.
#include "runtime/shadow/runs.h"
#include "runtime/shadow/words.h"

enum { LONG_RUN = 1024 }; // from here on, the functions for a single range are as quick

// Calls `visit` with the shadow of each word, or what is left of one, of the short runs, and `visit_long` with the
// others.
typedef void WordVisitor(uint8_t *shadow, size_t bytes, uint64_t *state);
typedef void RangeVisitor(Range run, uint64_t *state);

INLINE void visit_strided(uintptr_t start, StridedRun run, WordVisitor *visit, RangeVisitor *visit_long,
                          uint64_t *state) {
  uint8_t *shadow = shadow_of(start);
  if (run.size == sizeof(Word)) {
    for (size_t i = 0; i < run.count; i++, shadow += run.stride) visit(shadow, sizeof(Word), state);
    return;
  }
  for (size_t i = 0, at; i < run.count; i++, shadow += run.stride, start += run.stride) {
    if (run.size >= LONG_RUN) {
      visit_long((Range){start, run.size}, state);
      continue;
    }
    for (at = 0; at + sizeof(Word) <= run.size; at += sizeof(Word)) visit(shadow + at, sizeof(Word), state);
    if (at < run.size) visit(shadow + at, run.size - at, state);
  }
}

INLINE uint64_t visit_runs(const Runs *runs, WordVisitor *visit, RangeVisitor *visit_long, uint64_t state) {
  for (int64_t copy = 0; copy < runs->copies; copy++)
    for (const StridedRun *run = runs->list; run < runs->list + runs->length; run++)
      visit_strided(runs->base + copy * runs->extent + run->offset, *run, visit, visit_long, &state);
  return state;
}

// ---- Reading ----

INLINE void add_word(uint8_t *shadow, size_t bytes, uint64_t *all) { // NOLINT(readability-non-const-parameter)
  uint64_t word = load_word(shadow) & low_bytes(bytes);
  if (UNLIKELY(word)) *all |= unfolded(word);
}
INLINE void add_range(Range run, uint64_t *all) { *all |= shadow_summary(run); }

unsigned shadow_summary_of_runs(const Runs *runs) { return any_byte(visit_runs(runs, add_word, add_range, 0)); }

// ---- Marks ----

INLINE void mark_word(uint8_t *shadow, size_t bytes, uint64_t *marks) { // NOLINT(readability-non-const-parameter)
  uint64_t word = load_word(shadow) & low_bytes(bytes);
  store_bytes(shadow, LIKELY(!(word & ~*marks)) ? *marks : changed(word, 0, *marks), bytes);
}
INLINE void mark_range(Range run, uint64_t *marks) { rs_mark(run, (uint8_t)*marks); } // NOLINT

INLINE void unmark_word(uint8_t *shadow, size_t bytes, uint64_t *marks) { // NOLINT(readability-non-const-parameter)
  uint64_t word = load_word(shadow);
  store_bytes(shadow, LIKELY(!((word ^ *marks) & low_bytes(bytes))) ? 0 : changed(word, *marks, 0), bytes);
}
INLINE void unmark_range(Range run, uint64_t *marks) { rs_unmark(run, (uint8_t)*marks); } // NOLINT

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
  visit_runs(runs, mark_word, mark_range, repeated(marks & ALL_MARKS));
}

void rs_unmark_runs(Range span, const Runs *runs, unsigned marks) {
  if (UNLIKELY(!shadow_covers(span))) change_each_run(runs, rs_unmark, marks);
  else visit_runs(runs, unmark_word, unmark_range, repeated(marks & ALL_MARKS));
}
