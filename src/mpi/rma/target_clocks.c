// A target's clock is one time for each rank of the world, so that updates can join it with a maximum. The times stand
// in rows, and a bit says which rows have ever been written; the others are never read, nor given memory.
#include "mpi/ordering/file_clock.h"
#include "mpi/ordering/flags.h"
#include "mpi/rma/window.h"

enum { ROW = 64, ROWS_PER_WORD = 64 };

// The floor follows the ranks.
static size_t slot_count(void) { return (size_t)world.size + 1; }
static size_t slot_of(const Timestamp *entry) { return (size_t)smaller(thread_rank(entry->thread), world.size); }
static size_t row_count(void) { return (slot_count() + ROW - 1) / ROW; }
static size_t bitmap_words(void) { return row_count() > 1 ? (row_count() + ROWS_PER_WORD - 1) / ROWS_PER_WORD : 0; }
static size_t bitmap_at(unsigned which) { return WORD_CLOCKS + which * (bitmap_words() + slot_count()); }
static size_t times_at(unsigned which) { return bitmap_at(which) + bitmap_words(); }
size_t target_block_words(void) { return bitmap_at(TARGET_CLOCKS); }

// ---- Releasing ----

// What this rank publishes. Its own time moves on only after an access, or ranks that do nothing but pass a lock or a
// counter around would each have something to publish for ever.
static struct {
  uint64_t version;
  bool is_outdated;
  VectorTime time;
} latest = {.is_outdated = true};

void target_clocks_note_access(void) { latest.is_outdated = true; }

static void update_latest(void) {
  flags_catch_up();
  VectorTime now = thread_peek_time();
  bool ticks = watch_saw_accesses() || latest.is_outdated || now.own.thread != latest.time.own.thread;
  if (!ticks && now.known == latest.time.known) return;
  if (ticks) {
    windows_before_release();
    latest.time.own = thread_tick();
    latest.is_outdated = false;
    flags_show(latest.time.own);
  }
  vector_clock_drop(latest.time.known);
  latest.time.known = thread_time().known;
  latest.version++;
}

// The entries lie in one row. A rank's threads become one here, which errs towards "ordered".
static void write_row(const ExportedWords *block, TargetClock which, const Timestamp *entries, size_t count) {
  int64_t times[ROW];
  size_t first = slot_of(entries), ranks = slot_of(&entries[count - 1]) - first + 1;
  for (size_t i = 0; i < ranks; i++) times[i] = 0;
  for (const Timestamp *entry = entries; entry < entries + count; entry++) {
    int64_t *time = &times[slot_of(entry) - first];
    *time = larger(*time, entry->time);
  }
  exported_update(block, times_at(which) + first, times, ranks, UPDATE_MAX);
  int64_t bit = (int64_t)(1ULL << first / ROW % ROWS_PER_WORD);
  if (bitmap_words()) exported_update(block, bitmap_at(which) + first / ROW / ROWS_PER_WORD, &bit, 1, UPDATE_OR);
}

// Takes over the reference.
static void write_clock(const ExportedWords *block, TargetClock which, VectorClock *clock) {
  for (const Timestamp *row = clock->entries, *end = row + clock->count, *next = row; row < end; row = next) {
    while (next < end && slot_of(next) / ROW == slot_of(row) / ROW) next++;
    write_row(block, which, row, (size_t)(next - row));
  }
  vector_clock_drop(clock);
}

Timestamp target_clocks_release(Peer *peer, TargetClock which) {
  update_latest();
  uint64_t version = latest.version, *released = peer->clocks.released, of_files = file_clock.version;
  Timestamp own = latest.time.own;
  if (released[which] != version)
    write_clock(&peer->block, which, clock_bounded(vector_clock_join(latest.time.known, &own, 1)));
  if (released[CLOCK_OF_FILES] != of_files) write_clock(&peer->block, CLOCK_OF_FILES, file_clock_release());
  released[which] = version, released[CLOCK_OF_FILES] = of_files;
  return own;
}

// ---- Acquiring ----

static void acquire_times(TargetClock which, const int64_t *times, size_t first_slot, size_t slots) {
  Timestamp learned[2 * ROW];
  size_t count = 0;
  VectorClock *known = which == CLOCK_OF_FILES ? NULL : thread_time().known;
  for (size_t i = 0; i < slots; i++) {
    int rank = first_slot + i < (size_t)world.size ? (int)(first_slot + i) : EVERY_RANK;
    if (times[i] <= vector_clock_time(known, thread_id(rank, NOTE_OBSERVED))) continue;
    if (which != CLOCK_OF_FILES) learned[count++] = (Timestamp){thread_id(rank, THREAD_ROOT), times[i]};
    learned[count++] = (Timestamp){thread_id(rank, which == CLOCK_OF_FILES ? NOTE_FILES : NOTE_OBSERVED), times[i]};
  }
  vector_clock_drop(known);
  if (count && which == CLOCK_OF_FILES) file_clock_learn(learned, count);
  else if (count) clock_learn(learned, count);
}

static void read_rows(const ExportedWords *block, TargetClock which) {
  for (size_t word = 0; word < bitmap_words(); word++) {
    int64_t bits, times[ROW];
    exported_read(block, bitmap_at(which) + word, &bits, 1);
    for (uint64_t rows = (uint64_t)bits; rows; rows &= rows - 1) {
      size_t first = (word * ROWS_PER_WORD + (size_t)__builtin_ctzll(rows)) * ROW;
      size_t ranks = min_size(ROW, slot_count() - first);
      exported_read(block, times_at(which) + first, times, ranks);
      acquire_times(which, times, first, ranks);
    }
  }
}

// In a small world the clocks are single rows that follow each other, and one read serves for all.
static void read_single_rows(const ExportedWords *block, unsigned clocks) {
  int64_t times[TARGET_CLOCKS * ROW];
  size_t ranks = slot_count(), first = (size_t)__builtin_ctz(clocks), end = 32 - (size_t)__builtin_clz(clocks);
  exported_read(block, times_at((unsigned)first), times, (end - first) * ranks);
  for (size_t which = first; which < end; which++)
    if (clocks >> which & 1) acquire_times((TargetClock)which, times + (which - first) * ranks, 0, ranks);
}

void target_clocks_acquire(Peer *peer, unsigned clocks) {
  if (clocks >> CLOCK_OF_FLAGS & 1) flags_note_read();
  clocks &= ~(1U << CLOCK_OF_FLAGS);
  // The clocks of the lock cannot change in a way that matters while it is held, but each thread must read them.
  bool is_one_thread = !threads_are_forked();
  if (is_one_thread) clocks &= ~peer->clocks.acquired | 1U << CLOCK_OF_ATOMICS;
  if (!clocks) return;
  clocks |= 1U << CLOCK_OF_FILES;
  if (!bitmap_words()) read_single_rows(&peer->block, clocks);
  for (TargetClock which = 0; which < TARGET_CLOCKS && bitmap_words(); which++)
    if (clocks >> which & 1) read_rows(&peer->block, which);
  if (is_one_thread) peer->clocks.acquired |= clocks;
}
