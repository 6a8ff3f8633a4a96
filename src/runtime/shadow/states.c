#include "runtime/shadow/words.h"

// ---- Scans ----

// Passes whole lines of 64 bytes that hold only `word`.
INLINE size_t skip_lines(const uint8_t *shadow, size_t at, size_t size, uint64_t word) {
  for (; size - at >= 64; at += 64) {
    const UnalignedWord *line = (const UnalignedWord *)(shadow + at);
    if (((line[0] ^ word) | (line[1] ^ word) | (line[2] ^ word) | (line[3] ^ word)) |
        ((line[4] ^ word) | (line[5] ^ word) | (line[6] ^ word) | (line[7] ^ word)))
      break;
  }
  return at;
}

// Passes the long runs that shadow mostly consists of, if they are like the word before `at`.
INLINE size_t skip_run(const uint8_t *shadow, size_t at, size_t size, uint64_t word) {
  if (at % 64 || at >= size) return at;
  return word ? skip_lines(shadow, at, size, word) : skip_lines(shadow, at, size, 0);
}

// Where the run ends that begins with `word` at `at`, in whole words. The last may reach past `size`.
INLINE size_t end_of_run(const uint8_t *shadow, size_t at, size_t size, uint64_t word) {
  at = word ? skip_lines(shadow, at, size, word) : skip_lines(shadow, at, size, 0);
  while (at < size && load_word(shadow + at) == word) at += 8;
  return at;
}

// The offset of the first byte that differs from `wanted` in a bit of `mask`.
INLINE size_t first_unlike(Range range, uint8_t wanted, uint8_t mask) {
  const uint8_t *shadow = shadow_of(range.start);
  for (size_t at = 0; at < range.size;) {
    uint64_t word = load_word(shadow + at), unlike = (unfolded(word) ^ repeated(wanted)) & repeated(mask);
    if (unlike) return min_size(range.size, at + __builtin_ctzll(unlike) / 8);
    at = skip_run(shadow, at + 8, range.size, word);
  }
  return range.size;
}

size_t shadow_plain_prefix(Range range) {
  const uint8_t *shadow = shadow_of(range.start);
  for (size_t at = skip_lines(shadow, 0, range.size, 0); at < range.size; at += 8) {
    uint64_t word = load_word(shadow + at);
    if (word) return min_size(range.size, at + __builtin_ctzll(word) / 8);
  }
  return range.size;
}

size_t shadow_fresh_prefix(Range pages) { return skip_lines(shadow_of(pages.start), 0, pages.size, ~0ULL); }

size_t shadow_prefix_without(Range range, unsigned mask) { return first_unlike(range, 0, (uint8_t)mask); }
size_t shadow_prefix_of(Range range, ByteState state) { return first_unlike(range, state, BYTE_STATE_BITS); }

unsigned shadow_summary(Range range) {
  const uint8_t *shadow = shadow_of(range.start);
  uint64_t all = 0;
  for (size_t at = 0; at < range.size;) {
    uint64_t word = load_word(shadow + at);
    all |= unfolded(word) & low_bytes(range.size - at);
    at = skip_run(shadow, at + 8, range.size, word);
  }
  return any_byte(all);
}

bool rs_is_plain(Range range) { return shadow_covers(range) && shadow_plain_prefix(range) == range.size; }

static size_t prefix_of_any_range(Range range, unsigned mask) {
  Range covered = covered_part(range);
  size_t prefix = shadow_prefix_without(covered, mask);
  return prefix == covered.size ? range.size : prefix;
}

size_t rs_unmarked_prefix(Range range, unsigned marks) { return prefix_of_any_range(range, marks & ALL_MARKS); }

size_t rs_defined_prefix(Range range) {
  const Settings *settings = rs_settings();
  if (settings->level != LEVEL_FULL || !settings->undefined_values) return range.size;
  size_t defined = prefix_of_any_range(range, UNDEFINED_STATES);
  while (UNLIKELY(defined < range.size) && holds_nan_tag(range.start + defined))
    defined += 1 + prefix_of_any_range((Range){range.start + defined + 1, range.size - defined - 1}, UNDEFINED_STATES);
  return defined;
}

// ---- Changes ----

INLINE void change_in_place(Range range, uint8_t cleared, uint8_t set) {
  uint8_t *shadow = shadow_of(range.start);
  for (size_t at = 0, end; at < range.size; at = end) {
    uint64_t word = load_word(shadow + at), result = changed(word, repeated(cleared), repeated(set));
    end = word == repeated((uint8_t)word) ? end_of_run(shadow, at, range.size, word) : at + 8;
    if (result == word) continue;
    if (end - at > 8) memset(shadow + at, (uint8_t)result, min_size(end, range.size) - at);
    else store_bytes(shadow + at, result, range.size - at);
  }
}

enum { PIECE = 4 << 20 };

// A large window or buffer may be hardly touched. Its even pieces are filled, which then costs no memory.
__attribute__((noinline)) static void change_in_pieces(Range range, uint8_t cleared, uint8_t set) {
  for (Range piece = {range.start, 0}; (piece.start += piece.size) < range_end(range);) {
    piece.size = min_size(range_end(range), round_up(piece.start + 1, PIECE)) - piece.start;
    const uint8_t *shadow = shadow_of(piece.start);
    uint64_t word = repeated(*shadow), result = changed(word, repeated(cleared), repeated(set));
    if (piece.size < PIECE || skip_lines(shadow, 0, PIECE, word) < PIECE) change_in_place(piece, cleared, set);
    else if (result != word) shadow_fill(piece, (uint8_t)result);
  }
}

__attribute__((noinline)) static void change_any(Range range, uint8_t cleared, uint8_t set) {
  if (UNLIKELY(range.size >= PIECE)) change_in_pieces(range, cleared, set);
  else change_in_place(range, cleared, set);
}

// Many buffers are one word of defined bytes, with no marks but those that go.
INLINE void change(Range range, uint8_t cleared, uint8_t set) {
  uint8_t *shadow = shadow_of(range.start);
  if (range.size - 1 < sizeof(uint64_t) &&
      (load_word(shadow) & low_bytes(range.size)) == (repeated(cleared & ALL_MARKS) & low_bytes(range.size)))
    store_bytes(shadow, repeated(set), range.size);
  else change_any(range, cleared, set);
}

bool marked_regions[MARKED_REGIONS];

void rs_mark(Range range, unsigned marks) {
  range = covered_part(range);
  shadow_note_marked(range);
  change(range, 0, marks & ALL_MARKS);
}

void rs_unmark(Range range, unsigned marks) { change(covered_part(range), marks & ALL_MARKS, 0); }

void rs_mark_defined(Range range) {
  if (rs_settings()->level != LEVEL_FULL) return;
  range = covered_part(range);
  size_t plain = shadow_plain_prefix(range);
  if (plain < range.size) change((Range){range.start + plain, range.size - plain}, BYTE_STATE_BITS, 0);
}

void shadow_undefine(Range range, OriginId origin) {
  if (!range.size) return;
  plain_ranges_forget(range);
  change(range, BYTE_STATE_BITS, BYTE_UNDEFINED);
  for (OriginId *slot = origin_slot_of(range.start); slot <= origin_slot_of(range_end(range) - 1); slot++)
    *slot = origin;
}

void shadow_write_bits(Range range, const uint8_t *bits, OriginId origin) {
  uint8_t *shadow = shadow_of(range.start);
  for (size_t at = 0; at < range.size; at += 8) {
    size_t count = min_size(8, range.size - at);
    uint64_t undefined = load_bytes(bits + at, count), word = load_word(shadow + at);
    uint64_t any = nonzero(undefined), partial = any & nonzero(~undefined);
    if (any) plain_ranges_forget((Range){range.start + at, count});
    if (UNLIKELY(partial)) store_bytes(undefined_bits_of(range.start + at), undefined, count);
    _Static_assert(BYTE_UNDEFINED == 1 && BYTE_PARTIAL == 2, "the sum of the two flags is the state");
    uint64_t result = LIKELY(is_simple(word)) ? any + partial : changed(word, repeated(BYTE_STATE_BITS), any + partial);
    if (result != word) store_bytes(shadow + at, result, count);
    if (!any) continue;
    // The first and the last undefined byte, and the middle one if that makes a third slot.
    uintptr_t first = range.start + at + __builtin_ctzll(any) / 8,
              last = range.start + at + 7 - __builtin_clzll(any) / 8;
    *origin_slot_of(first) = *origin_slot_of(last) = *origin_slot_of((first + last) / 2) = origin;
  }
}

size_t shadow_read_bits(Range range, uint8_t *bits) {
  const uint8_t *shadow = shadow_of(range.start);
  size_t first = range.size;
  for (size_t at = 0; at < range.size; at += 8) {
    size_t count = min_size(8, range.size - at);
    uint64_t states = unfolded(load_word(shadow + at)) & low_bytes(count);
    uint64_t whole = states & repeated(1), partial = states >> 1 & repeated(1) & ~whole, undefined = widened(whole);
    if (UNLIKELY(partial)) undefined |= widened(partial) & load_word(undefined_bits_of(range.start + at));
    store_bytes(bits + at, undefined, count);
    if (undefined && first == range.size) first = at + __builtin_ctzll(undefined) / 8;
  }
  return first;
}
