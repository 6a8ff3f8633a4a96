// The oldest skipped wait of a rank depends on one other rank, so a probe that follows these edges finds any cycle, as
// in the algorithm of Chandy, Misra and Haas. The edge that closes a cycle sends the probe that goes all the way round.
#include "mpi/deadlock/budget.h"
#include "mpi/deadlock/finding.h"
#include "mpi/deadlock/skipped_queue.h"

#define TIME_BEFORE_PROBE (2 * MILLISECOND) // most skipped waits end sooner

typedef struct {
  int origin;
  bool origin_is_held, in_doubt;
  uint64_t origin_ended;     // tells which of its waits sent the probe
  Precondition precondition; // that the probe's sender waits for
  int hops;
  Position positions[FINDING_RELATED]; // of the first hops; only those are posted
} CycleProbe;

static bool has_probed, is_settling;
static Time waiting_since; // for the time to probe; 0 if not yet

void cycles_probe_again(void) { has_probed = false, waiting_since = 0; }

static int positions_in(const CycleProbe *probe) { return (int)smaller(probe->hops, FINDING_RELATED); }

// That no other rank could have satisfied a wildcard is known only once all have sent their last message.
static bool has_edge(const QueuedWait *oldest) {
  if (!oldest || oldest->wait.ack) return false;
  return !oldest->wait.is_wildcard || is_settling || choices_had_other_sender(oldest->wait.dependency.rank);
}

static void forward(CycleProbe *probe, const QueuedWait *oldest) {
  const Dependency *dependency = &oldest->wait.dependency;
  if (probe->hops < FINDING_RELATED)
    probe->positions[probe->hops] = position_in(oldest->function, oldest->stack, dependency, dependency->added, false);
  probe->hops++;
  probe->precondition = oldest->wait.precondition;
  probe->in_doubt |= choices_are_in_doubt();
  for (int i = 0; i < positions_in(probe); i++) position_share_stacks(dependency->rank, &probe->positions[i]);
  channel_post(dependency->rank, TOPIC_CYCLE_PROBE, probe,
               offsetof(CycleProbe, positions) + (size_t)positions_in(probe) * sizeof(Position));
}

static void send_probe(const QueuedWait *oldest) {
  has_probed = true;
  forward(&(CycleProbe){world.rank, oldest->wait.dependency.added, .origin_ended = skipped.ended}, oldest);
}

void skipped_watch(Time now) {
  const QueuedWait *oldest = skipped_oldest();
  if (has_probed || !has_edge(oldest)) return;
  if (!waiting_since) waiting_since = now;
  if (is_settling || now - waiting_since >= TIME_BEFORE_PROBE) send_probe(oldest);
}

// Either way the wait is then taken as buffered, which is what happened, and the search goes on behind it.
static void close_cycle(const CycleProbe *probe, const QueuedWait *oldest) {
  if (probe->origin_is_held && !probe->in_doubt && !budget_is_retired(oldest->wait.site)) {
    DeadlockFinding *deadlock =
        deadlock_finding_new(FAULT_HIDDEN_DEADLOCK, oldest->function, oldest->stack, &oldest->wait.dependency);
    for (int i = 0; i < positions_in(probe); i++) deadlock_finding_show_wait(deadlock, &probe->positions[i]);
    for (int i = 0; i < positions_in(probe); i++) deadlock_finding_show_causes(deadlock, &probe->positions[i]);
    hidden_deadlock_raise(deadlock);
    budget_retire(oldest->wait.site);
  }
  skipped_end_oldest();
}

// As with a hold, the lowest rank that only buffering let go on is the one to report.
static bool reports_before(const CycleProbe *probe, const QueuedWait *oldest) {
  bool is_held = oldest->wait.dependency.added;
  return is_held != probe->origin_is_held ? is_held : world.rank < probe->origin;
}

void take_cycle_probe(int from, const void *bytes, size_t size) {
  const CycleProbe *posted = bytes;
  CHECK(size == offsetof(CycleProbe, positions) + (size_t)positions_in(posted) * sizeof(Position));
  const QueuedWait *oldest = skipped_oldest();
  if (posted->precondition <= skipped.ended || !has_edge(oldest)) return;
  CycleProbe probe = {posted->origin, posted->origin_is_held, posted->in_doubt, posted->origin_ended,
                      .hops = posted->hops};
  for (int i = 0; i < positions_in(posted); i++) probe.positions[i] = position_from(from, &posted->positions[i]);
  if (probe.origin == world.rank) {
    if (probe.origin_ended == skipped.ended) close_cycle(&probe, oldest);
  } else if (reports_before(&probe, oldest)) {
    send_probe(oldest);
  } else if (probe.hops < world.size) { // or else it circles in a cycle that does not hold its origin
    forward(&probe, oldest);
  }
}

static Progress poll_queue(Wait *wait __attribute__((unused))) {
  channel_lock();
  skipped_watch(0);
  bool is_empty = !skipped_oldest();
  channel_unlock();
  return is_empty ? PROGRESS_OVER : PROGRESS_BLOCKED;
}

void skipped_settle(Call *call) {
  channel_lock();
  is_settling = true;
  skipped_give_up_acks();
  cycles_probe_again();
  channel_unlock();
  wait_for(&(Wait){.call = call, .poll = poll_queue});
  is_settling = false;
}
