#include "base/general_registers.h"

#include "base/table.h"
#include "mpi/core/world.h"
#include "mpi/ordering/flags.h"
#include "runtime/api/files.h"

typedef struct {
  int rank;
  ShownTimes *shown;
} Neighbour;

Flags flags;
ENROLLED_LOCK(lock, ORDER_MPI_TABLES)
static Neighbour *neighbours; // by ascending rank
static size_t neighbour_count;

void flags_raise(int64_t *shown, int64_t time) {
  int64_t old = __atomic_load_n(shown, __ATOMIC_RELAXED);
  while (old < time && !__atomic_compare_exchange_n(shown, &old, time, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
    continue;
}

void flags_add_neighbour(int rank, ShownTimes *shown) {
  lock_acquire(&lock);
  if (rank == world.rank) flags.shown = shown;
  if (!flags_are_seen()) flags_raise(&shown->is_blind, true);
  size_t at = 0;
  while (at < neighbour_count && neighbours[at].rank < rank) at++;
  if (at == neighbour_count || neighbours[at].rank != rank) {
    neighbours = with_room(neighbours, neighbour_count, sizeof *neighbours);
    for (size_t i = neighbour_count++; i > at; i--) neighbours[i] = neighbours[i - 1];
    neighbours[at] = (Neighbour){rank, shown};
  }
  lock_release(&lock);
}

void flags_close(void) {
  flags = (Flags){0};
  rs_private_free(neighbours);
  neighbours = NULL, neighbour_count = 0;
}

void flags_go_blind(void) {
  lock_acquire(&lock);
  for (size_t i = 0; i < neighbour_count; i++) flags_raise(&neighbours[i].shown->is_blind, true);
  lock_release(&lock);
  rs_files_lose_order();
}

void flags_note_read(void) {
  if (__atomic_load_n(&flags.was_read, __ATOMIC_RELAXED)) return;
  __atomic_store_n(&flags.was_read, true, __ATOMIC_RELAXED);
  rs_files_lose_order();
}

static size_t add_time(Timestamp *entries, int rank, int64_t time) {
  if (!time) return 0;
  entries[0] = (Timestamp){thread_id(rank, THREAD_ROOT), time};
  entries[1] = (Timestamp){thread_id(rank, NOTE_OBSERVED), time};
  return 2;
}

// What the neighbours know of further ranks comes as a floor.
static void learn_times(void *unused) {
  (void)unused;
  size_t count = 0;
  int64_t heard = 0;
  lock_acquire(&lock);
  Timestamp *entries = NEW(Timestamp, 2 * neighbour_count + 2);
  for (const Neighbour *each = neighbours; each < neighbours + neighbour_count; each++) {
    if (each->rank == world.rank) continue;
    count += add_time(entries + count, each->rank, __atomic_load_n(&each->shown->own, __ATOMIC_ACQUIRE));
    heard = larger(heard, __atomic_load_n(&each->shown->heard, __ATOMIC_ACQUIRE));
  }
  if (neighbour_count < (size_t)world.size) count += add_time(entries + count, EVERY_RANK, heard);
  lock_release(&lock);
  if (count) clock_learn(entries, count);
  rs_private_free(entries);
}

// The thread that read the flag may tell others, each of which has a clock of its own.
void flags_learn(void) {
  if (!world.concurrent && !threads_are_forked()) __atomic_store_n(&flags.was_read, false, __ATOMIC_RELAXED);
  rs_with_vectors_saved(learn_times, NULL);
}

GENERAL_REGISTERS_END
