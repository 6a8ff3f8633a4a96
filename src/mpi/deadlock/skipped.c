// The queue of skipped waits, and the counts that ranks tell each other.
#include "mpi/deadlock/blocked.h"
#include "mpi/deadlock/budget.h"
#include "mpi/deadlock/skipped_queue.h"

typedef struct {
  Keyed by_rank;
  Precondition announced_by_it, announced_to_it, highest_announced_to_it;
  uint64_t its_ended;
  Link in_listeners;
  bool listens; // it has been told a precondition, and not yet that this holds
} SkippedPeer;

typedef struct {
  Precondition precondition;
  int allowance;
} Announcement;

SkippedCounts skipped;
static List queue, listeners;
static Table peers, awaiting_ack;
static THREAD_LOCAL char thread_marker;
static const char *owner; // the thread whose waits are in the queue

static SkippedPeer *peer_of(int rank) {
  SkippedPeer *peer = table_find(&peers, rank, 0);
  return peer ? peer : table_add_new(&peers, sizeof *peer, rank, 0);
}

// The calls of concurrent threads come in no order, so one thread's skipped waits would not stop another.
static bool follows_queue(void) { return !world.concurrent || !queue.first || owner == &thread_marker; }

// ---- Preconditions ----

Precondition skipped_precondition_slowly(void) { return follows_queue() ? skipped.recorded : 0; }
Precondition skipped_announced_slowly(int from) { return peer_of(from)->announced_by_it; }
bool skipped_holds_slowly(int rank, Precondition precondition) { return precondition <= peer_of(rank)->its_ended; }

// An announcement stands until the next. One that has come to hold is as good as zero, so it is never taken back.
void skipped_announce_slowly(int to, Precondition precondition) {
  CHECK(precondition <= skipped.recorded);
  SkippedPeer *peer = peer_of(to);
  if (precondition <= skipped.ended) precondition = 0;
  if (precondition == (peer->announced_to_it <= skipped.ended ? 0 : peer->announced_to_it)) return;
  peer->announced_to_it = precondition;
  channel_post(to, TOPIC_PRECONDITION, &(Announcement){precondition, budget_allowance_to_pass_on()},
               sizeof(Announcement));
  if (precondition <= peer->highest_announced_to_it) return;
  peer->highest_announced_to_it = precondition;
  if (!peer->listens) list_append(&listeners, &peer->in_listeners);
  peer->listens = true;
}

void take_precondition(int from, const void *bytes, size_t size __attribute__((unused))) {
  const Announcement *announcement = bytes;
  skipped.has_heard = true;
  peer_of(from)->announced_by_it = announcement->precondition;
  budget_take_allowance(announcement->allowance);
}

// ---- Ending waits ----

static QueuedWait *oldest(void) { return queue.first ? RECORD_OF(queue.first, QueuedWait, link) : NULL; }
const QueuedWait *skipped_oldest(void) { return oldest(); }

static void remove_oldest(void) {
  QueuedWait *queued = oldest();
  CHECK(queued && skipped.ended < skipped.recorded);
  if (queued->wait.ack) table_remove(&awaiting_ack, &queued->by_ack);
  list_remove(&queue, &queued->link);
  rs_private_free(queued);
  skipped.ended++;
}

static bool has_ended(const SkippedWait *wait) {
  return (!wait->ack && skipped_holds(wait->dependency.rank, wait->precondition)) || budget_is_retired(wait->site);
}

static void tell_listeners(void) {
  for (Link *link = listeners.first, *later; link; link = later) {
    later = link->later;
    SkippedPeer *peer = RECORD_OF(link, SkippedPeer, in_listeners);
    channel_post((int)peer->by_rank.major, TOPIC_ENDED_COUNT, &skipped.ended, sizeof skipped.ended);
    peer->listens = peer->highest_announced_to_it > skipped.ended;
    if (!peer->listens) list_remove(&listeners, link);
  }
}

// Ends the `forced` oldest waits, and then all that have come to an end by themselves.
static void advance(uint64_t forced) {
  uint64_t before = skipped.ended;
  while (queue.first && (skipped.ended - before < forced || has_ended(&oldest()->wait))) remove_oldest();
  CHECK(!queue.first == (skipped.ended == skipped.recorded));
  if (skipped.ended == before) return;
  tell_listeners();
  cycles_probe_again();
}

void skipped_end_oldest(void) { advance(1); }
void skipped_forget(void) { advance(UINT64_MAX); }

void take_ended_count(int from, const void *bytes, size_t size __attribute__((unused))) {
  SkippedPeer *peer = peer_of(from);
  CHECK(*(const uint64_t *)bytes > peer->its_ended);
  peer->its_ended = *(const uint64_t *)bytes;
  advance(0);
}

void skipped_take_ack(int from, uint64_t ack) {
  QueuedWait *queued = table_find(&awaiting_ack, ack, 0);
  if (!queued) return;
  CHECK(queued->wait.dependency.rank == from);
  table_remove(&awaiting_ack, &queued->by_ack);
  queued->wait.ack = 0;
  queued->wait.precondition = skipped_announced(from);
  advance(0);
}

void skipped_give_up_acks(void) {
  for (Link *link = queue.first; link; link = link->later) {
    QueuedWait *queued = RECORD_OF(link, QueuedWait, link);
    if (queued->wait.ack) table_remove(&awaiting_ack, &queued->by_ack);
    queued->wait.ack = 0;
  }
  advance(0);
}

// ---- Recording ----

void skipped_record(Call *call, const SkippedWait *wait) {
  CHECK(!wait->dependency.any_of && !wait->dependency.clue);
  if (!follows_queue() || has_ended(wait) || blocked_is_finishing()) return;
  owner = &thread_marker;
  QueuedWait *queued = NEW(QueuedWait, 1);
  *queued = (QueuedWait){.wait = *wait, .function = call_name(call), .stack = call_stack(call)};
  if (wait->ack) table_add(&awaiting_ack, &queued->by_ack, wait->ack, 0);
  list_append(&queue, &queued->link);
  skipped.recorded++;
  skipped_watch(time_now());
}
