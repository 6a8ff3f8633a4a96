// Arrays of padded structures are copied all the time, so a mix of defined and undefined bytes must be fast too.
#include "runtime/shadow/words.h"

enum {
  LONG_RUN = 64,
  LONG_FRESH_RUN = 1 << 16, // copied onto fresh memory it stays fresh, and costs no origins
};

typedef struct {
  uintptr_t to, from;
  OriginOf *origin_of_fresh; // NULL once it has been asked
  const Site *site;
  OriginId fresh_origin;
  bool kept_fresh;
} Copy;

INLINE OriginId fresh_origin(Copy *copy, size_t at) {
  if (UNLIKELY(copy->origin_of_fresh)) copy->fresh_origin = copy->origin_of_fresh(copy->from + at, copy->site);
  copy->origin_of_fresh = NULL;
  return copy->fresh_origin;
}

// Of the first undefined byte among the four `states` at `at`.
INLINE OriginId origin_among(Copy *copy, size_t at, uint32_t states) {
  if (!states) return 0;
  unsigned first = __builtin_ctz(states) / 8;
  bool fresh = (uint8_t)(states >> 8 * first) == BYTE_FRESH;
  return fresh ? fresh_origin(copy, at + first) : *origin_slot_of(copy->from + at + first);
}

INLINE void set_origins(uintptr_t to, uint32_t states, OriginId origin) {
  if (states)
    *origin_slot_of(to + __builtin_ctz(states) / 8) = *origin_slot_of(to + 3 - __builtin_clz(states) / 8) = origin;
}

// Reads all before it writes, since the ranges may overlap.
static void copy_word(Copy *copy, size_t at, size_t count) {
  uintptr_t to = copy->to + at, from = copy->from + at;
  uint64_t states = unfolded(load_word(shadow_of(from))) & repeated(UNDEFINED_STATES) & low_bytes(count);
  uint64_t old = load_word(shadow_of(to)), whole = states & repeated(1), partial = states & ~(whole << 1) & repeated(2);
  OriginId low = origin_among(copy, at, (uint32_t)states), high = origin_among(copy, at + 4, states >> 32);
  if (UNLIKELY(partial)) store_bytes(undefined_bits_of(to), load_word(undefined_bits_of(from)), count);
  uint64_t result = whole | partial;
  if (UNLIKELY(unfolded(old) & repeated(BYTE_FORBIDDEN | ALL_MARKS)))
    result = changed(old, repeated(BYTE_STATE_BITS), result);
  if (result != old) store_bytes(shadow_of(to), result, count);
  set_origins(to, (uint32_t)states, low);
  set_origins(to + 4, states >> 32, high);
}

// The usual case: both addresses are multiples of four, so each half of the word has one origin slot on either side.
INLINE bool copy_aligned_word(Copy *copy, size_t at) {
  uintptr_t to = copy->to + at, from = copy->from + at;
  uint64_t word = load_word(shadow_of(from)), old = load_word(shadow_of(to)), fresh = word & repeated(0x80);
  if (UNLIKELY((to | from) % 4 || !is_simple(word) || !is_simple(old) || (fresh && copy->origin_of_fresh)))
    return false;
  if (word | old) store_word(shadow_of(to), word & repeated(1));
  if (!word) return true;
  OriginId low = (uint32_t)fresh ? copy->fresh_origin : *origin_slot_of(from);
  OriginId high = fresh >> 32 ? copy->fresh_origin : *origin_slot_of(from + 4);
  store_word(origin_slot_of(to), (uint64_t)high << 32 | low);
  return true;
}

// Copies a run of defined or fresh bytes, if a long one begins at `at`, and returns its size.
static size_t copy_run(Copy *copy, size_t at, size_t size) {
  Range rest = {copy->from + at, size - at};
  bool fresh = *shadow_of(rest.start) == SHADOW_FRESH;
  Range run = {copy->to + at, round_down(fresh ? shadow_prefix_of(rest, BYTE_FRESH) : shadow_plain_prefix(rest), 8)};
  if (run.size < LONG_RUN) return 0;
  if (!fresh) rs_mark_defined(run);
  else if (run.size < LONG_FRESH_RUN || shadow_prefix_of(run, BYTE_FRESH) < run.size)
    shadow_undefine(run, fresh_origin(copy, at));
  else copy->kept_fresh = true;
  return run.size;
}

INLINE bool may_begin_run(const uint8_t *shadow) {
  uint64_t word = load_word(shadow);
  return word + 1 <= 1 && load_word(shadow + 8) == word && load_word(shadow + 16) == word &&
         load_word(shadow + LONG_RUN - 8) == word;
}

bool shadow_copy(uintptr_t to, Range from, OriginOf *origin_of_fresh, const Site *site) {
  Copy copy = {to, from.start, origin_of_fresh, site, 0, false};
  size_t words_end = round_down(from.size, 8);
  plain_ranges_forget((Range){to, from.size});
  if (range_holds(from, to)) {
    copy_word(&copy, words_end, from.size - words_end);
    for (size_t at = words_end; at; at -= 8)
      if (!copy_aligned_word(&copy, at - 8)) copy_word(&copy, at - 8, 8);
    return false;
  }
  for (size_t at = 0; at < words_end;) {
    size_t run =
        words_end - at >= LONG_RUN && may_begin_run(shadow_of(from.start + at)) ? copy_run(&copy, at, words_end) : 0;
    if (!run && !copy_aligned_word(&copy, at)) copy_word(&copy, at, 8);
    at += run ? run : 8;
  }
  if (words_end < from.size) copy_word(&copy, words_end, from.size - words_end);
  return copy.kept_fresh;
}
