#include "mpi/rma/ledger.h"
#include "mpi/deadlock/wait.h"
#include "mpi/rma/window.h"
#include <sched.h>
#include <string.h>

// A rank's part, in 64-bit words: its lock, its clocks, then for a dynamic window its Attachments.
enum { LOCK_AT, CLOCKS_AT, ATTACHMENT_WORDS = sizeof(Attachments) / sizeof(int64_t), MAX_NEEDS = 64 };
static MPI_Aint clock_at(LedgerClock which) { return CLOCKS_AT + (MPI_Aint)which * world.size; }
static MPI_Aint attachments_at(void) { return clock_at(LEDGER_CLOCKS); }

static void must(int code) {
  if (code != MPI_SUCCESS) rs_fail("the MPI library refuses a one-sided call that the checking of a window needs");
}

static void update(const Window *window, int rank, MPI_Aint at, const void *words, int count, MPI_Op op) {
  must(REAL(MPI_Accumulate)(words, count, MPI_INT64_T, rank, at, count, MPI_INT64_T, op, window->ledger.handle));
  must(REAL(MPI_Win_flush)(rank, window->ledger.handle));
}

static void fetch(const Window *window, int rank, MPI_Aint at, void *words, int count) {
  must(REAL(MPI_Get_accumulate)(NULL, 0, MPI_INT64_T, words, count, MPI_INT64_T, rank, at, count, MPI_INT64_T,
                                MPI_NO_OP, window->ledger.handle));
  must(REAL(MPI_Win_flush)(rank, window->ledger.handle));
}

bool ledger_open(Window *window, MPI_Comm comm) {
  Ledger *ledger = &window->ledger;
  bool is_dynamic = window->flavor == MPI_WIN_FLAVOR_DYNAMIC;
  // Some libraries align each rank's part only if all sizes are multiples of 16.
  MPI_Aint size = (attachments_at() + (is_dynamic ? ATTACHMENT_WORDS : 0) + 1) / 2 * 2 * (MPI_Aint)sizeof(int64_t);
  void *words;
  if (REAL(MPI_Win_allocate)(size, sizeof(int64_t), MPI_INFO_NULL, comm, &words, &ledger->handle) != MPI_SUCCESS)
    return false;
  must(REAL(MPI_Win_set_errhandler)(ledger->handle, MPI_ERRORS_RETURN));
  must(REAL(MPI_Win_lock_all)(MPI_MODE_NOCHECK, ledger->handle));
  memset(words, 0, (size_t)size);
  must(REAL(MPI_Win_sync)(ledger->handle));
  ledger->own = is_dynamic ? NEW(Attachments, 1) : NULL;
  ledger->times = NEW(int64_t, (size_t)LEDGER_CLOCKS * (size_t)world.size);
  return true;
}

void ledger_close(Ledger *ledger) {
  REAL(MPI_Win_unlock_all)(ledger->handle);
  REAL(MPI_Win_free)(&ledger->handle);
  rs_private_free(ledger->own);
  rs_private_free(ledger->times);
}

void ledger_page_free(LedgerPage *page) {
  rs_private_free(page->attachments);
  clock_drop(page->known_when_read);
}

// ---- Clocks ----

// What this rank publishes. Its own time moves on only with news, or ranks that do nothing but pass a lock or a
// counter around would each have something to publish for ever.
static struct {
  uint64_t edition;
  bool has_news;
  Moment moment;
  int64_t *times;
} latest = {.has_news = true};

void ledger_note_news(void) { latest.has_news = true; }

static void revise(void) {
  bool has_news = exposures_were_touched() || latest.has_news;
  if (!has_news && moment_is_up_to_date(&latest.moment)) return;
  Moment now = moment_now();
  if (has_news || stamp_strand(now.now) != stamp_strand(latest.moment.now)) {
    const void *unused;
    clock_release(&unused);
    latest.moment.now = clock_tick();
    latest.has_news = false;
  }
  clock_drop(latest.moment.known);
  latest.moment.known = now.known;
  if (!latest.times) latest.times = NEW(int64_t, (size_t)world.size);
  clock_export(now.known, latest.times);
  latest.times[world.rank] = stamp_time(latest.moment.now);
  latest.edition++;
}

Stamp ledger_publish(Window *window, Peer *peer, LedgerClock which) {
  revise();
  if (peer->ledger.published[which] != latest.edition)
    update(window, peer->rank, clock_at(which), latest.times, world.size, MPI_MAX);
  peer->ledger.published[which] = latest.edition;
  return latest.moment.now;
}

void ledger_read(Window *window, Peer *peer) {
  LedgerPage *page = &peer->ledger;
  // The clocks of the lock cannot change in a way that matters while it is held.
  unsigned wanted = page->unread & ~(page->read & ~(1U << CLOCK_OF_ATOMICS));
  page->read |= page->unread;
  page->unread = 0;
  if (!wanted) return;
  int first = __builtin_ctz(wanted), count = 32 - __builtin_clz(wanted) - first;
  int64_t *times = window->ledger.times;
  fetch(window, peer->rank, clock_at((LedgerClock)first), times, count * world.size);
  for (int i = 0; i < count; i++)
    if (wanted >> (first + i) & 1) clock_observe(times + (size_t)i * (size_t)world.size, world.size);
}

// ---- Locks ----

// Three counts in one word, which only MPI_SUM changes, since MPI does not make different operators atomic together.
enum { COUNT_BITS = 20 };
static const int64_t SHARED = 1, EXCLUSIVE = 1LL << COUNT_BITS, WAITING = 1LL << 2 * COUNT_BITS;

static int64_t add_to_lock(const Window *window, int rank, int64_t change) {
  int64_t before;
  must(REAL(MPI_Fetch_and_op)(&change, &before, MPI_INT64_T, rank, LOCK_AT, MPI_SUM, window->ledger.handle));
  must(REAL(MPI_Win_flush)(rank, window->ledger.handle));
  return before;
}

static bool stands_against(int64_t word, bool exclusive) { return word % WAITING >= (exclusive ? SHARED : EXCLUSIVE); }

typedef struct {
  Wait wait;
  Window *window;
  int rank;
  bool exclusive;
} LockWait;

// A rank that wants a shared lock has counted itself in already, and one that wants it exclusively has not.
static Progress poll_lock(Wait *wait) {
  const LockWait *own = (LockWait *)wait;
  if (stands_against(add_to_lock(own->window, own->rank, 0), own->exclusive)) return PROGRESS_BLOCKED;
  if (!own->exclusive || !stands_against(add_to_lock(own->window, own->rank, EXCLUSIVE), true)) return PROGRESS_OVER;
  add_to_lock(own->window, own->rank, -EXCLUSIVE);
  return PROGRESS_BLOCKED;
}

static void describe_lock(Wait *wait, Dependencies *dependencies) {
  const LockWait *own = (LockWait *)wait;
  const Window *window = own->window;
  Dependency dependency = {.question = {QUESTION_ONE_SIDED, {window->context->id, (uint64_t)own->rank, own->exclusive}},
                           .what = "to unlock the window"};
  for (int i = 0; i < smaller(window->size, MAX_NEEDS); i++) {
    dependency.rank = context_world_rank(window->context, (own->rank + i) % window->size);
    if (dependency.rank != world.rank) dependencies_add(dependencies, &dependency);
  }
}

bool is_out_of_the_way(int from, const Question *question) {
  (void)from;
  const Window *window = window_find(question->words[0]);
  if (!window) return true;
  const Peer *peer = window->peers[question->words[1]];
  if (peer && peer->lock) return !peer->locks_exclusively && !question->words[2];
  return !(window->locked_all && window->lock_of_all == EPOCH_SHARED_LOCK && question->words[2]);
}

bool ledger_lock(Window *window, int rank, bool exclusive, bool at_once, Call *call) {
  if (!stands_against(add_to_lock(window, rank, exclusive ? EXCLUSIVE : SHARED), exclusive)) return true;
  if (at_once) return false;
  add_to_lock(window, rank, WAITING - (exclusive ? EXCLUSIVE : 0));
  LockWait wait = {{.call = call, .poll = poll_lock, .describe = describe_lock}, window, rank, exclusive};
  wait_for(&wait.wait);
  add_to_lock(window, rank, -WAITING);
  return true;
}

void ledger_unlock(Window *window, int rank, bool exclusive) {
  // The lock keeps no queue, so a rank that takes it in a loop must give the others their chance.
  if (add_to_lock(window, rank, exclusive ? -EXCLUSIVE : -SHARED) >= WAITING) sched_yield();
}

// ---- Dynamic windows ----

static void list_region(Window *window, int index, int64_t start, int64_t end) {
  Attachments *own = window->ledger.own;
  own->regions[index].start = start;
  own->regions[index].end = end;
  update(window, window->rank, attachments_at() + 2 * (MPI_Aint)index, &own->regions[index], 2, MPI_REPLACE);
}

void ledger_attach(Window *window, Range range) {
  const Attachments *own = window->ledger.own;
  int index = 0;
  while (index < LISTED_REGIONS && own->regions[index].end) index++;
  int64_t start = (int64_t)range.start, end = start + (int64_t)range.size;
  if (own->regions[index].end) start = smaller(start, own->regions[index].start);
  if (range.size) list_region(window, index, start, larger(end, own->regions[index].end));
}

void ledger_detach(Window *window, uintptr_t start) {
  for (int index = 0; index < LISTED_REGIONS; index++)
    if (window->ledger.own->regions[index].start == (int64_t)start) list_region(window, index, 0, 0);
}

static bool is_listed(const Attachments *list, Range range) {
  int64_t at = (int64_t)range.start, end = at + (int64_t)range.size, before;
  do {
    before = at;
    for (int i = 0; i <= LISTED_REGIONS && at < end; i++)
      if (list->regions[i].start <= at && at < list->regions[i].end) at = list->regions[i].end;
  } while (at < end && at != before);
  return at >= end;
}

// A copy of the list serves until this rank learns something, which might be of a detach.
bool ledger_is_attached(Window *window, Peer *peer, Range range) {
  LedgerPage *page = &peer->ledger;
  if (peer->rank == window->rank) return is_listed(window->ledger.own, range);
  if (!page->attachments) page->attachments = NEW(Attachments, 1);
  Clock *known = moment_now().known;
  bool is_fresh = known == page->known_when_read;
  clock_drop(page->known_when_read);
  page->known_when_read = known;
  if (is_fresh && is_listed(page->attachments, range)) return true;
  fetch(window, peer->rank, attachments_at(), page->attachments, ATTACHMENT_WORDS);
  return is_listed(page->attachments, range);
}
