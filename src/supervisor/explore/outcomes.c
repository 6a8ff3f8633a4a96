#include "supervisor/explore/outcomes.h"
#include <ctype.h>

enum { QUOTED = 100 };

typedef struct {
  int rank;
  const char *line, *end; // `line` is NULL after the last
  const char *next, *end_of_all;
  size_t number;
} Cursor;

static Cursor cursor_at(const Run *run, int rank) {
  const RankTrace *trace = map_get(run->by_rank, rank);
  if (!trace || !trace->output) return (Cursor){.rank = rank};
  // The last piece that was sent ends anywhere.
  size_t size = trace->output_size < MOST_OUTPUT_COMPARED ? trace->output_size : MOST_OUTPUT_COMPARED;
  while (trace->output_size > MOST_OUTPUT_COMPARED && size && trace->output[size - 1] != '\n') size--;
  return (Cursor){.rank = rank, .next = trace->output, .end_of_all = trace->output + size};
}

static bool advance(Cursor *cursor) {
  cursor->line = cursor->next != cursor->end_of_all ? cursor->next : NULL;
  if (!cursor->line) return false;
  cursor->end = memchr(cursor->line, '\n', (size_t)(cursor->end_of_all - cursor->line)) ?: cursor->end_of_all;
  cursor->next = cursor->end + (cursor->end != cursor->end_of_all);
  cursor->number++;
  return true;
}

static bool are_equal(const Cursor *a, const Cursor *b) {
  return a->line && b->line && a->end - a->line == b->end - b->line &&
         !memcmp(a->line, b->line, (size_t)(a->end - a->line));
}

// Words with a digit in them count as one, and so does any spacing, which changes with a number's width.
static uint64_t shape_of(const Cursor *cursor) {
  uint64_t shape = 1;
  for (const char *at = cursor->line; at < cursor->end;) {
    uint64_t word = 0;
    bool has_digit = false;
    for (; at < cursor->end && !isspace((unsigned char)*at); at++) {
      word = hash_step(word, (uint8_t)*at);
      has_digit |= isdigit((unsigned char)*at) != 0;
    }
    if (word) shape = hash_words(shape, has_digit ? 0 : word);
    else at++;
  }
  return shape;
}

static uint64_t place_of(const Cursor *cursor) { return hash_words((uint64_t)cursor->rank << 32, cursor->number); }

// ---- Noise ----

// Adds `step` to the count of each line.
static void count_lines(Map counts, Cursor cursor, intptr_t step, Noise *noise) {
  while (advance(&cursor)) {
    uint64_t key = 0;
    for (const char *at = cursor.line; at < cursor.end; at++) key = hash_step(key, (uint8_t)*at);
    intptr_t count = (intptr_t)map_get(counts, key) + step;
    map_put(counts, key, (void *)count);
    if (noise && count) set_add(noise->lines, shape_of(&cursor));
  }
}

// A line may also come and go, and shift all that follow. Those that are left must then agree in place, or are noise
// wherever they stand, such as a random name.
static bool advance_past_noise(const Noise *noise, Cursor *cursor, bool by_place) {
  while (advance(cursor))
    if (!map_get(noise->lines, shape_of(cursor)) && !(by_place && map_get(noise->lines, place_of(cursor)))) return true;
  return false;
}

static void learn_from_rank(Noise *noise, Cursor a, Cursor b) {
  Map counts = map_new(NULL);
  count_lines(counts, a, 1, NULL);
  count_lines(counts, b, -1, NULL);
  count_lines(counts, a, 0, noise);
  count_lines(counts, b, 0, noise);
  splay_tree_delete(counts);
  for (Cursor x = a, y = b; advance(&x) && advance(&y);)
    if (shape_of(&x) != shape_of(&y) && map_get(noise->lines, shape_of(&x)) && map_get(noise->lines, shape_of(&y)))
      set_add(noise->lines, place_of(&x));
  while (advance_past_noise(noise, &a, false) && advance_past_noise(noise, &b, false))
    if (!are_equal(&a, &b)) set_add(noise->lines, shape_of(&a)), set_add(noise->lines, shape_of(&b));
}

void noise_learn(Noise *noise, const Run *run, const Run *repeat) {
  noise->status |= run->status != repeat->status;
  for (size_t i = 0; i < run->trace_count; i++)
    learn_from_rank(noise, cursor_at(run, run->traces[i]->rank), cursor_at(repeat, run->traces[i]->rank));
}

// ---- Differences ----

// Of a long line, the part in which it leaves the other.
static char *quote(const Cursor *cursor, const Cursor *other) {
  if (!cursor->line) return xstrdup("nothing");
  ptrdiff_t length = cursor->end - cursor->line, same = 0;
  while (other->line && same < length && same < other->end - other->line && cursor->line[same] == other->line[same])
    same++;
  ptrdiff_t first = same > QUOTED - QUOTED / 4 ? same - QUOTED / 2 : 0;
  bool is_cut = length - first > QUOTED;
  return xasprintf("'%s%.*s%s'", first ? "..." : "", (int)(is_cut ? QUOTED : length - first), cursor->line + first,
                   is_cut ? "..." : "");
}

Difference outcomes_compare(const Noise *noise, const Run *a, const Run *b) {
  if (a->status != b->status) return (Difference){.kind = noise->status ? OUTCOMES_AGREE : STATUS_DIFFERS};
  Difference first = {.kind = OUTCOMES_AGREE};
  for (size_t i = 0; i < a->trace_count; i++) {
    Cursor x = cursor_at(a, a->traces[i]->rank), y = cursor_at(b, a->traces[i]->rank);
    if (first.kind == OUTPUT_DIFFERS && first.rank < x.rank) continue;
    do advance_past_noise(noise, &x, true), advance_past_noise(noise, &y, true);
    while (are_equal(&x, &y));
    if (!x.line && !y.line) continue;
    free(first.lines[0]), free(first.lines[1]);
    first = (Difference){OUTPUT_DIFFERS, x.rank, {quote(&x, &y), quote(&y, &x)}};
  }
  return first;
}
