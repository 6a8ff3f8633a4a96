// sources: src/mpi/rma/races/pattern.c src/mpi/rma/races/access.c src/mpi/rma/races/history.c
// sources: src/runtime/sync/vector_clock.c src/base/lock.c
// Patterns against sets of bytes, and the history's search against a comparison of every pair, on seeded runs.
#include "expect.h"
#include "mpi/rma/races/history.h"

enum { SPACE = 256, RANKS = 3, MOST_RECORDS = 7000 };

static long live_blocks;
void *rs_private_alloc(size_t size) { return live_blocks++, calloc(1, size + 1); }
void *rs_private_resize(void *memory, size_t size) { return live_blocks += !memory, realloc(memory, size); }
void rs_private_free(void *memory) { live_blocks -= memory != NULL, free(memory); }
void check_failed(uintptr_t pc, const char *condition, const char *file, int line) {
  fprintf(stderr, "%s:%d: %s (%lx)\n", file, line, condition, pc);
  abort();
}

static int below(int limit) { return (int)(random() % limit); }

static Pattern any_pattern(void) {
  Pattern pattern = {below(64), 1 + below(6), 0, 1 + below(8)};
  if (pattern.count > 1) pattern.stride = pattern.size + 1 + below(6);
  return pattern;
}

static bool holds(const Pattern *pattern, int64_t byte) {
  for (int64_t i = 0; i < pattern->count; i++)
    if ((uint64_t)(byte - pattern->start - i * pattern->stride) < (uint64_t)pattern->size) return true;
  return false;
}

static void overlap_is_the_first_shared_byte(void) {
  Pattern a = any_pattern(), b = any_pattern();
  int64_t first = 0;
  while (first < SPACE && !(holds(&a, first) && holds(&b, first))) first++;
  Overlap overlap;
  EXPECT_EQUAL(patterns_overlap(&a, &b, &overlap), first < SPACE);
  if (first < SPACE) EXPECT_EQUAL(overlap.start, first);
}

static void absorbing_adds_exactly_the_block(void) {
  Pattern before = any_pattern(), after = before, block = pattern_of(below(128), 1 + below(6));
  bool absorbed = pattern_absorb(&after, block.start, block.size);
  for (int64_t byte = 0; byte < SPACE; byte++)
    EXPECT_EQUAL(holds(&after, byte), holds(&before, byte) || (absorbed && holds(&block, byte)));
}

// ---- Three ranks that access one window and send each other messages ----

static Record records[MOST_RECORDS];
static Timestamp knowledge[RANKS][RANKS];
static bool found[2][RANKS][RANKS]; // by certainty, and the two ranks

static void note_race(const Race *race, void *context) {
  (void)context;
  int a = footprint_rank(race->a), b = footprint_rank(race->b);
  found[race->certain][a][b] = found[race->certain][b][a] = true;
}

static void tell(int from, int to) {
  Timestamp joined[2 * RANKS];
  EXPECT_EQUAL(timestamps_join(knowledge[from], RANKS, knowledge[to], RANKS, joined), RANKS);
  memcpy(knowledge[to], joined, sizeof knowledge[to]);
  knowledge[from][from].time++;
}

static Record access_by(int rank, Pattern bytes, bool writes) {
  Timestamp now = knowledge[rank][rank];
  knowledge[rank][rank].time++;
  return (Record){{.bytes = bytes,
                   .thread = (ThreadId)now.thread,
                   .accessor = rank ? BY_PUT_OR_GET : BY_INSTRUCTION,
                   .flags = writes},
                  {.begin = {vector_clock_of(knowledge[rank], RANKS), now}, .end = now}};
}

static bool any_pair_races(int count, int rank_a, int rank_b) {
  Overlap overlap;
  for (const Record *a = records; a < records + count; a++)
    for (const Record *b = records; footprint_rank(&a->what) == rank_a && b < records + count; b++)
      if (a != b && footprint_rank(&b->what) == rank_b && !precedes(&a->when, &b->when) &&
          !precedes(&b->when, &a->when) && conflict_of(&a->what, &b->what, &overlap))
        return true;
  return false;
}

// Most accesses follow a message from the rank before; one in `lapse` does not. Returns whether there was a race.
static bool search_agrees_with_all_pairs(int count, int footprints, int lapse) {
  Pattern patterns[8];
  for (int i = 0; i < footprints; i++) patterns[i] = any_pattern();
  for (int rank = 0; rank < RANKS; rank++)
    for (int other = 0; other < RANKS; other++)
      knowledge[rank][other] = (Timestamp){thread_id(other, THREAD_ROOT), rank == other};
  memset(found, 0, sizeof found);
  History history = {0};
  for (int i = 0, previous = 0; i < count; i++) {
    int rank = below(RANKS);
    if (rank != previous && below(lapse)) tell(previous, rank);
    records[i] = access_by(previous = rank, patterns[below(footprints)], below(2));
    history_add(&history, &records[i]);
    if (!below(10) || i == count - 1) history_search(&history, note_race, NULL);
  }
  bool any = false;
  for (int a = 0; a < RANKS; a++) {
    for (int b = 0; b <= a; b++) {
      EXPECT_EQUAL(found[true][a][b], any_pair_races(count, a, b));
      EXPECT(found[true][a][b] || !found[false][a][b]);
      any |= found[true][a][b];
    }
  }
  history_free(&history);
  for (int i = 0; i < count; i++) vector_clock_drop(records[i].when.begin.known);
  EXPECT_EQUAL(live_blocks, 0);
  return any;
}

// Past the bound, a conflict with a forgotten access is neither lost nor claimed.
static void bounded_history_admits_doubt(void) {
  History history = {0};
  memset(found, 0, sizeof found);
  for (int i = 0; i <= HISTORY_MAX_SERIES + 1; i++) {
    Record record =
        access_by(i <= HISTORY_MAX_SERIES ? 1 : 2, pattern_of(8 * (int64_t)(i % (HISTORY_MAX_SERIES + 1)), 4), true);
    history_add(&history, &record);
    vector_clock_drop(record.when.begin.known);
    if (i >= HISTORY_MAX_SERIES) history_search(&history, note_race, NULL);
  }
  EXPECT_EQUAL(history.count, 2);
  EXPECT(found[false][1][2] && !found[true][1][2]);
  history_free(&history);
}

// Many short patterns that interleave are searched block by block. `twice` puts one cell into two of them.
static void interleaved_patterns(bool twice) {
  enum { COLUMNS = 2000 };
  History history = {0};
  memset(found, 0, sizeof found);
  for (int i = 0; i < COLUMNS + twice; i++) {
    Record record = access_by(1 + i % 2, (Pattern){i < COLUMNS ? i : 2 * COLUMNS + 777, 1, COLUMNS, 3}, true);
    history_add(&history, &record);
    vector_clock_drop(record.when.begin.known);
  }
  history_search(&history, note_race, NULL);
  EXPECT_EQUAL(found[true][1][2], twice);
  history_free(&history);
}

// A bounded clock may come to know more than it did, but never less, and its latest entries stay exact.
static void floors_lose_no_order(void) {
  enum { MANY = 1000, NEWEST = 7 };
  static Timestamp exact[2 * MANY], bounded[2 * MANY];
  for (int i = 0; i < 2 * MANY; i++)
    exact[i] = (Timestamp){thread_id(i / 2, i % 2 ? NOTE_FILES : THREAD_ROOT), i % 2 ? 1 + i % 5 : 10 + i * 7 % 997};
  exact[(size_t)2 * NEWEST].time = 5000;
  memcpy(bounded, exact, sizeof exact);
  VectorClock *clock = vector_clock_of(bounded, timestamps_bound(bounded, COUNT_OF(bounded)));
  EXPECT(clock->count <= MOST_TIMESTAMPS);
  for (int i = 0; i < 2 * MANY; i++) EXPECT(vector_clock_time(clock, exact[i].thread) >= exact[i].time);
  EXPECT_EQUAL(vector_clock_time(clock, thread_id(NEWEST, THREAD_ROOT)), 5000);
  EXPECT(vector_clock_time(clock, thread_id(MANY, THREAD_ROOT)) < 5000);
  EXPECT(vector_clock_time(clock, thread_id(MANY, NOTE_FILES)) <= 5);
  EXPECT_EQUAL(vector_clock_time(clock, thread_id(0, NOTE_OBSERVED)), 0);
  VectorClock *again = vector_clock_join(clock, exact, COUNT_OF(exact));
  EXPECT(again == clock);
  vector_clock_drop(again);
  vector_clock_drop(clock);
}

int main(void) {
  srandom(1);
  for (int i = 0; i < 20000; i++) {
    overlap_is_the_first_shared_byte();
    absorbing_adds_exactly_the_block();
  }
  int racy = 0;
  for (int i = 0; i < 400; i++) racy += search_agrees_with_all_pairs(30, 8, 20);
  EXPECT(racy > 50 && racy < 350);
  for (int i = 0; i < 2; i++) search_agrees_with_all_pairs(MOST_RECORDS, 1, 2000);
  floors_lose_no_order();
  bounded_history_admits_doubt();
  interleaved_patterns(false);
  interleaved_patterns(true);
}
