#include "mpi/rma/races/history.h"
#include <stdlib.h>
#include <string.h>

// A series keeps its latest occurrences apart, for accesses whose records are still on their way.
enum { MOST_KEPT = 512, FEWEST_KEPT = 4, KEPT_IN_ALL = 1 << 16, FIRST_ROOM = 16 };

struct Series {
  Footprint what;
  Series *next; // in its bucket
  uint32_t count, room, searched;
  Occurrence *times; // oldest first
  Occurrence first;  // `times` points here while there is one
};

// ---- Series ----

static Series **bucket_of(const History *history, const Footprint *what) {
  return &history->buckets[footprint_hash(what) & (history->room - 1)];
}

static void enter_series(History *history, Series *series) {
  Series **bucket = bucket_of(history, &series->what);
  series->next = *bucket;
  *bucket = series;
}

static void index_again(History *history) {
  memset(history->buckets, 0, history->room * sizeof(Series *));
  for (size_t i = 0; i < history->count; i++) enter_series(history, history->series[i]);
}

static Series *series_for(History *history, const Footprint *what) {
  if (history->count == history->room) {
    history->room = history->room ? 2 * history->room : FIRST_ROOM;
    history->series = rs_private_resize(history->series, history->room * sizeof(Series *));
    history->buckets = rs_private_resize(history->buckets, history->room * sizeof(Series *));
    index_again(history);
  }
  for (Series *series = *bucket_of(history, what); series; series = series->next)
    if (memcmp(&series->what, what, sizeof *what) == 0) return series;
  Series *series = NEW(Series, 1);
  *series = (Series){.what = *what, .room = 1, .times = &series->first};
  enter_series(history, series);
  return history->series[history->count++] = series;
}

static void drop_occurrences(Series *series, uint32_t first, uint32_t count) {
  CHECK(first + count <= series->searched);
  Occurrence *gap = series->times + first;
  for (uint32_t i = 0; i < count; i++) vector_clock_drop(gap[i].begin.known);
  memmove(gap, gap + count, (series->count - first - count) * sizeof *gap);
  series->count -= count;
  series->searched -= count;
}

static void series_free(Series *series) {
  series->searched = series->count;
  drop_occurrences(series, 0, series->count);
  if (series->times != &series->first) rs_private_free(series->times);
  rs_private_free(series);
}

static void add_occurrence(History *history, const Footprint *what, const Occurrence *when) {
  Series *series = series_for(history, what);
  if (series->count && !is_remote(what)) {
    const Occurrence *last = &series->times[series->count - 1];
    if (in_same_segment(&last->begin, &when->begin)) return;
  }
  if (series->count == series->room) {
    bool was_inline = series->times == &series->first;
    series->room *= 2;
    series->times = rs_private_resize(was_inline ? NULL : series->times, series->room * sizeof *when);
    if (was_inline) series->times[0] = series->first;
  }
  vector_clock_hold(when->begin.known);
  series->times[series->count++] = *when;
  history->unsearched++;
}

void history_add(History *history, const Record *record) {
  CHECK(record->when.end.time && record->what.bytes.size > 0);
  Footprint what = record->what;
  // Any two blocks form a pattern by chance, with wide bounds that would slow the search.
  if (what.bytes.count == 2) {
    what.bytes = pattern_of(record->what.bytes.start, what.bytes.size);
    add_occurrence(history, &what, &record->when);
    what.bytes.start += record->what.bytes.stride;
  }
  add_occurrence(history, &what, &record->when);
}

// ---- The search ----

typedef struct {
  RaceVisitor *visit;
  void *context;
} Search;

typedef enum { ORDERED, PERHAPS_ORDERED, UNORDERED } Order;

// The occurrences of a series are in program order, so those that precede `one` come first, and those that follow last.
// Returns how many precede it. That is mostly all, or about as many as preceded the one before it, which is `guess`.
static uint32_t count_preceding(const Occurrence *one, const Occurrence *times, uint32_t count, uint32_t guess) {
  uint32_t low = 0, high = count;
  for (uint32_t probe = guess ? guess : count - 1, tries = 0; low < high; probe = tries++ ? (low + high) / 2 : low) {
    if (probe < low || probe >= high) probe = high - 1;
    if (precedes(&times[probe], one)) low = probe + 1;
    else high = probe;
  }
  return low;
}

static Order order_against(const Occurrence *one, const Occurrence *times, uint32_t low, uint32_t count) {
  Order order = ORDERED;
  for (; low < count && !precedes(one, &times[low]); low++) {
    if (precedes(&times[low], one)) continue;
    if (!times[low].is_merged && !one->is_merged) return UNORDERED;
    order = PERHAPS_ORDERED;
  }
  return order;
}

static Order order_of_unsearched(const Series *series, const Series *other, Order order) {
  for (uint32_t i = series->searched, before = 0; i < series->count && order != UNORDERED; i++) {
    uint32_t count = other == series ? i : other->count;
    before = count_preceding(&series->times[i], other->times, count, before);
    order = larger(order, order_against(&series->times[i], other->times, before, count));
  }
  return order;
}

static bool has_unsearched(const Series *series) { return series->searched < series->count; }

static void compare(const Series *a, const Series *b, const Search *search) {
  if (!has_unsearched(a) && !has_unsearched(b)) return;
  Race race = {.a = &a->what, .b = &b->what};
  race.conflict = conflict_of(race.a, race.b, &race.overlap);
  if (race.conflict == CONFLICT_NONE) return;
  Order order = order_of_unsearched(a, b, ORDERED);
  if (a != b) order = order_of_unsearched(b, a, order);
  if (order == ORDERED) return;
  race.certain = order == UNORDERED && !((a->what.flags | b->what.flags) & FOOTPRINT_APPROXIMATE);
  search->visit(&race, search->context);
}

// The series whose bounds reach the address that the sweep has come to.
typedef struct {
  Series **items;
  size_t count;
} Open;

static void compare_with_open(const Series *series, Open *open, const Search *search) {
  size_t kept = 0;
  for (size_t i = 0; i < open->count; i++) {
    Series *other = open->items[i];
    if (pattern_end(&other->what.bytes) <= series->what.bytes.start) continue;
    open->items[kept++] = other;
    compare(other, series, search);
  }
  open->count = kept;
}

static int by_start(const void *a, const void *b) {
  int64_t x = (*(Series *const *)a)->what.bytes.start, y = (*(Series *const *)b)->what.bytes.start;
  return (x > y) - (x < y);
}

// Only in a shared window does a store conflict with a load or a store.
static bool conflicts_only_with_others(const Footprint *what) {
  return what->accessor <= BY_INSTRUCTION && ~what->flags & (FOOTPRINT_SHARED | FOOTPRINT_WRITES);
}

// There may be very many loads and stores, so they are kept on a list of their own.
static void sweep(Series *const *sorted, size_t count, const Search *search) {
  Series *few[64], **room = 2 * count <= COUNT_OF(few) ? few : NEW(Series *, 2 * count);
  Open own = {room, 0}, others = {room + count, 0};
  for (size_t i = 0; i < count; i++) {
    Series *series = sorted[i];
    bool is_own = conflicts_only_with_others(&series->what);
    compare_with_open(series, &others, search);
    if (!is_own) compare_with_open(series, &own, search);
    if (!is_own && series->count > 1) compare(series, series, search);
    Open *open = is_own ? &own : &others;
    open->items[open->count++] = series;
  }
  if (room != few) rs_private_free(room);
}

// How many series begin within the bounds of the one at `index`.
static size_t count_within(const History *history, size_t index) {
  int64_t end = pattern_end(&history->series[index]->what.bytes);
  size_t low = index + 1, high = history->count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (history->series[middle]->what.bytes.start < end) low = middle + 1;
    else high = middle;
  }
  return low - index - 1;
}

// A strided series is compared with all that lie in its gaps. After scattered puts that would turn quadratic, and it is
// cheaper to take each block by itself. Returns their number if so, and otherwise 0.
static size_t blocks_worth_splitting(const History *history) {
  enum { COMPARISONS_PER_BLOCK = 8 };
  size_t blocks = 0, comparisons = 0;
  for (size_t i = 0; i < history->count; i++) {
    blocks += (size_t)history->series[i]->what.bytes.count;
    if (history->series[i]->what.bytes.count > 1) comparisons += count_within(history, i);
  }
  return comparisons > COMPARISONS_PER_BLOCK * blocks ? blocks : 0;
}

static void search_all(History *history, const Search *search) {
  if (history->sorted != history->count) qsort(history->series, history->count, sizeof(Series *), by_start);
  history->sorted = history->count;
  size_t block_count = blocks_worth_splitting(history), count = 0;
  if (!block_count) {
    sweep(history->series, history->count, search);
    return;
  }
  Series *blocks = NEW(Series, block_count), **sorted = NEW(Series *, block_count);
  for (size_t i = 0; i < history->count; i++) {
    const Pattern *bytes = &history->series[i]->what.bytes;
    for (int64_t k = 0; k < bytes->count; k++, count++) {
      blocks[count] = *history->series[i];
      blocks[count].what.bytes = pattern_of(bytes->start + k * bytes->stride, bytes->size);
      sorted[count] = &blocks[count];
    }
  }
  qsort(sorted, count, sizeof(Series *), by_start);
  sweep(sorted, count, search);
  rs_private_free(sorted);
  rs_private_free(blocks);
}

// ---- Bounds ----

static void merge_oldest(Series *series, uint32_t kept) {
  Occurrence *summary = series->times, *last = summary + series->count - kept - 1;
  summary->end = last->end;
  summary->published = last->published;
  summary->is_merged = true;
  drop_occurrences(series, 1, series->count - kept - 1);
}

static void remove_series(History *history, size_t count) {
  if (count == history->count) return;
  history->sorted = history->sorted == history->count ? count : SIZE_MAX;
  history->count = count;
  index_again(history);
}

// Widens a approximate series that differs from `series` in nothing but its bytes and times, or makes `series` that
// one.
static bool approximate_into(Series **approximate, size_t count, Series *series) {
  Footprint what = series->what;
  what.flags = (what.flags | FOOTPRINT_APPROXIMATE) & ~FOOTPRINT_COARSE;
  what.stack = 0;
  merge_oldest(series, 0);
  Occurrence *own = series->times;
  for (size_t i = 0; i < count; i++) {
    what.bytes = approximate[i]->what.bytes;
    if (memcmp(&what, &approximate[i]->what, sizeof what) != 0) continue;
    Occurrence *summary = approximate[i]->times;
    approximate[i]->what.bytes = pattern_hull(&what.bytes, &series->what.bytes);
    if (own->begin.own.time < summary->begin.own.time) {
      VectorTime later = summary->begin;
      summary->begin = own->begin;
      own->begin = later;
    }
    if (own->end.time > summary->end.time) summary->end = own->end;
    if (own->published.time > summary->published.time) summary->published = own->published;
    return true;
  }
  what.bytes = series->what.bytes;
  series->what = what;
  return false;
}

static void approximate_all(History *history) {
  size_t kept = 0;
  for (size_t i = 0; i < history->count; i++) {
    Series *series = history->series[i];
    if (!series->count || approximate_into(history->series, kept, series)) series_free(series);
    else history->series[kept++] = series;
  }
  history->count = kept;
  history->sorted = SIZE_MAX;
  index_again(history);
}

void history_search(History *history, RaceVisitor *visit, void *context) {
  if (!history->unsearched) return;
  search_all(history, &(Search){visit, context});
  history->unsearched = 0;
  uint32_t kept = (uint32_t)larger(FEWEST_KEPT, smaller(MOST_KEPT, KEPT_IN_ALL / (int64_t)history->count));
  for (size_t i = 0; i < history->count; i++) {
    Series *series = history->series[i];
    series->searched = series->count;
    if (series->count > 2 * kept) merge_oldest(series, kept);
  }
  if (history_is_full(history)) approximate_all(history);
}

void history_forget(History *history, const VectorTime *now) {
  size_t kept = 0;
  for (size_t i = 0; i < history->count; i++) {
    Series *series = history->series[i];
    bool was_idle = series->count == 0;
    uint32_t past = 0;
    while (past < series->searched && happens_before(series->times[past].end, now)) past++;
    drop_occurrences(series, 0, past);
    // A series that has just been emptied is likely to come again.
    if (was_idle) series_free(series);
    else history->series[kept++] = series;
  }
  remove_series(history, kept);
}

void history_free(History *history) {
  for (size_t i = 0; i < history->count; i++) series_free(history->series[i]);
  rs_private_free(history->series);
  rs_private_free(history->buckets);
  *history = (History){0};
}
