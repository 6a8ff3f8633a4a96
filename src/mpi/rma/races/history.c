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
  uint64_t hash = (uint64_t)what->bytes.start + ((uint64_t)what->bytes.size << 24) + ((uint64_t)what->stack << 40) +
                  ((uint64_t)what->strand << 32);
  return &history->buckets[(hash * 0x9e3779b97f4a7c15 >> 32) & (history->room - 1)];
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
  Occurrence *gap = series->times + first;
  for (uint32_t i = 0; i < count; i++) clock_drop(gap[i].begin.known);
  memmove(gap, gap + count, (series->count - first - count) * sizeof *gap);
  series->count -= count;
  series->searched -= count;
}

static void series_free(Series *series) {
  drop_occurrences(series, 0, series->count);
  if (series->times != &series->first) rs_private_free(series->times);
  rs_private_free(series);
}

static void add_occurrence(History *history, const Footprint *what, const Occurrence *when) {
  Series *series = series_for(history, what);
  if (series->count && !is_remote(what)) {
    const Occurrence *last = &series->times[series->count - 1];
    if (last->begin.now == when->begin.now && last->begin.known == when->begin.known) return;
  }
  if (series->count == series->room) {
    bool was_inline = series->times == &series->first;
    series->room *= 2;
    series->times = rs_private_resize(was_inline ? NULL : series->times, series->room * sizeof *when);
    if (was_inline) series->times[0] = series->first;
  }
  clock_hold(when->begin.known);
  series->times[series->count++] = *when;
  history->news++;
}

void history_add(History *history, const Record *record) {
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
static Order order_against(const Occurrence *one, const Occurrence *times, uint32_t count) {
  uint32_t low = 0, high = count;
  if (count && precedes(&times[count - 1], one)) return ORDERED;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (precedes(&times[middle], one)) low = middle + 1;
    else high = middle;
  }
  Order order = ORDERED;
  for (; low < count && !precedes(one, &times[low]); low++) {
    if (precedes(&times[low], one)) continue;
    if (!times[low].folded && !one->folded) return UNORDERED;
    order = PERHAPS_ORDERED;
  }
  return order;
}

static Order order_of_news(const Series *series, const Series *other, Order order) {
  for (uint32_t i = series->searched; i < series->count && order != UNORDERED; i++)
    order = larger(order, order_against(&series->times[i], other->times, other == series ? i : other->count));
  return order;
}

static bool has_news(const Series *series) { return series->searched < series->count; }

static void compare(const Series *a, const Series *b, const Search *search) {
  if (!has_news(a) && !has_news(b)) return;
  Race race = {.a = &a->what, .b = &b->what};
  race.conflict = conflict_of(race.a, race.b, &race.overlap);
  if (race.conflict == CONFLICT_NONE) return;
  Order order = order_of_news(a, b, ORDERED);
  if (a != b) order = order_of_news(b, a, order);
  if (order == ORDERED) return;
  race.certain = order == UNORDERED && !((a->what.flags | b->what.flags) & FOOTPRINT_VAGUE);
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

// Two loads or stores never conflict, and there may be very many, so they are kept on a list of their own.
static void sweep(History *history, const Search *search) {
  if (history->sorted != history->count) qsort(history->series, history->count, sizeof(Series *), by_start);
  history->sorted = history->count;
  Series **room = NEW(Series *, 2 * history->count);
  Open own = {room, 0}, others = {room + history->count, 0};
  for (size_t i = 0; i < history->count; i++) {
    Series *series = history->series[i];
    bool is_own = series->what.agent <= BY_INSTRUCTION;
    compare_with_open(series, &others, search);
    if (!is_own) compare_with_open(series, &own, search);
    if (!is_own && series->count > 1) compare(series, series, search);
    Open *open = is_own ? &own : &others;
    open->items[open->count++] = series;
  }
  rs_private_free(room);
}

// ---- Bounds ----

static void fold(Series *series, uint32_t kept) {
  Occurrence *summary = series->times, *last = summary + series->count - kept - 1;
  summary->end = last->end;
  summary->announced = last->announced;
  summary->folded = true;
  drop_occurrences(series, 1, series->count - kept - 1);
}

static void remove_series(History *history, size_t count) {
  if (count == history->count) return;
  history->sorted = history->sorted == history->count ? count : SIZE_MAX;
  history->count = count;
  index_again(history);
}

// Widens a vague series that differs from `series` in nothing but its bytes and times, or makes `series` that one.
static bool blur_into(Series **vague, size_t count, Series *series) {
  Footprint what = series->what;
  what.flags = (what.flags | FOOTPRINT_VAGUE) & ~FOOTPRINT_SKIMMED;
  what.stack = 0;
  fold(series, 0);
  Occurrence *own = series->times;
  for (size_t i = 0; i < count; i++) {
    what.bytes = vague[i]->what.bytes;
    if (memcmp(&what, &vague[i]->what, sizeof what) != 0) continue;
    Occurrence *summary = vague[i]->times;
    vague[i]->what.bytes = pattern_hull(&what.bytes, &series->what.bytes);
    if (own->begin.now < summary->begin.now) {
      Moment later = summary->begin;
      summary->begin = own->begin;
      own->begin = later;
    }
    if (stamp_time(own->end) > stamp_time(summary->end)) summary->end = own->end;
    if (own->announced > summary->announced) summary->announced = own->announced;
    return true;
  }
  what.bytes = series->what.bytes;
  series->what = what;
  return false;
}

static void blur_all(History *history) {
  size_t kept = 0;
  for (size_t i = 0; i < history->count; i++) {
    Series *series = history->series[i];
    if (!series->count || blur_into(history->series, kept, series)) series_free(series);
    else history->series[kept++] = series;
  }
  history->count = kept;
  history->sorted = SIZE_MAX;
  index_again(history);
}

void history_search(History *history, RaceVisitor *visit, void *context) {
  if (!history->news) return;
  sweep(history, &(Search){visit, context});
  history->news = 0;
  uint32_t kept = (uint32_t)larger(FEWEST_KEPT, smaller(MOST_KEPT, KEPT_IN_ALL / (int64_t)history->count));
  for (size_t i = 0; i < history->count; i++) {
    Series *series = history->series[i];
    series->searched = series->count;
    if (series->count > 2 * kept) fold(series, kept);
  }
  if (history->count > HISTORY_MAX_SERIES) blur_all(history);
}

void history_forget(History *history, const Moment *now) {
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
