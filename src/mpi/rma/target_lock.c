#include "mpi/rma/window.h"
#include <sched.h>

// Three counts in one word, which is only ever added to.
enum { COUNT_BITS = 21, MAX_DEPENDENCIES = 64 };
static const int64_t SHARED = 1, EXCLUSIVE = 1LL << COUNT_BITS, WAITING = 1LL << 2 * COUNT_BITS;

static int64_t add_to_lock(Window *window, int rank, int64_t change) {
  const Peer *peer = window->peers[rank]; // MPI_Win_lock_all must not make one for every rank
  ExportedWords block = peer ? peer->block : exported_words(window->heap, rank, window->parts[rank].block);
  int64_t before = exported_fetch_and_add(&block, WORD_LOCK, change);
  CHECK(before >= 0 && before + change >= 0);
  return before;
}

static bool conflicts(int64_t word, bool exclusive) { return word % WAITING >= (exclusive ? SHARED : EXCLUSIVE); }

typedef struct {
  Wait wait;
  Window *window;
  int rank;
  bool exclusive;
} LockWait;

// A rank that wants a shared lock has counted itself in already, and one that wants it exclusively has not.
static bool try_lock(const LockWait *own) {
  if (conflicts(add_to_lock(own->window, own->rank, 0), own->exclusive)) return false;
  if (!own->exclusive || !conflicts(add_to_lock(own->window, own->rank, EXCLUSIVE - WAITING), true)) return true;
  add_to_lock(own->window, own->rank, WAITING - EXCLUSIVE);
  return false;
}

static Progress poll_lock(Wait *wait) {
  channel_lock();
  bool is_taken = try_lock((LockWait *)wait);
  channel_unlock();
  return is_taken ? PROGRESS_OVER : PROGRESS_BLOCKED;
}

static void describe_lock(Wait *wait, Dependencies *dependencies) {
  const LockWait *own = (LockWait *)wait;
  const Window *window = own->window;
  Dependency dependency = {.question = {QUESTION_ONE_SIDED, {window->context->id, (uint64_t)own->rank, own->exclusive}},
                           .what = "to unlock the window"};
  for (int i = 0; i < smaller(window->size, MAX_DEPENDENCIES); i++) {
    dependency.rank = context_world_rank(window->context, (own->rank + i) % window->size);
    if (dependency.rank != world.rank) dependencies_add(dependencies, &dependency);
  }
}

bool holds_no_conflicting_lock(int from, const Question *question) {
  (void)from;
  const Window *window = window_find(question->words[0]);
  if (!window) return true;
  const Peer *peer = window->peers[question->words[1]];
  if (peer && peer->lock) return !peer->locks_exclusively && !question->words[2];
  return !(window->locked_all && window->lock_of_all == EPOCH_SHARED_LOCK && question->words[2]);
}

bool target_lock(Window *window, int rank, bool exclusive, bool at_once, Call *call) {
  channel_lock();
  bool is_free = !conflicts(add_to_lock(window, rank, exclusive ? EXCLUSIVE : SHARED), exclusive);
  if (!is_free && !at_once) add_to_lock(window, rank, WAITING - (exclusive ? EXCLUSIVE : 0));
  channel_unlock();
  if (is_free || at_once) return is_free;
  LockWait wait = {{.call = call, .poll = poll_lock, .describe = describe_lock}, window, rank, exclusive};
  wait_for(&wait.wait);
  channel_lock();
  if (!exclusive) add_to_lock(window, rank, -WAITING);
  channel_unlock();
  return true;
}

// The lock keeps no queue, so a rank that takes it in a loop must give the others their chance.
void target_unlock(Window *window, int rank, bool exclusive) {
  if (add_to_lock(window, rank, exclusive ? -EXCLUSIVE : -SHARED) < WAITING) return;
  channel_unlock();
  sched_yield();
  channel_lock();
}
