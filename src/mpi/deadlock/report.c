// Turns a knot into one finding. For a real deadlock every rank is asked for its position, so that the finding also
// shows those that wait behind the knot, and so that no other rank reports it again.
#include "mpi/deadlock/budget.h"
#include "mpi/deadlock/deadlock.h"
#include "mpi/deadlock/finding.h"
#include "mpi/transport/connection.h"
#include <sched.h>

// The deadlock is proved by now. These only limit the wait for more stacks to show.
#define TIME_FOR_BYSTANDERS (100 * MILLISECOND) // a rank that is computing never replies
#define TIME_FOR_PARTICIPANTS (5 * SECOND)      // nor does one that was released meanwhile
enum { NOBODY = -1 };

typedef struct {
  uint64_t report;
  uint32_t clause;
  KnotKind kind;
} PositionQuery;

typedef struct {
  uint64_t report;
  Position position;
} PositionAnswer;

typedef struct {
  Keyed by_rank;
  Position position;
  bool shown;
} Reply;

static uint64_t report; // counts this rank's reports, so that a late answer to an earlier one is known
static bool gathering;
static int reporter = NOBODY; // the lowest rank that is known to be reporting a real deadlock
static Table replies;

bool deadlock_is_being_reported(void) { return gathering || reporter != NOBODY; }

// ---- Replying ----

static Position own_position(uint32_t clause) {
  if (blocked_is_finishing())
    return (Position){.rank = world.rank, .label = LABEL_FINISHING, .stack = blocked_finishing_at()};
  WaitReason reason = edges_reason(clause);
  if (!reason.wait) return (Position){.rank = world.rank};
  const Call *call = reason.wait->call;
  return position_in(call_name(call), call->stack, reason.dependency, reason.held, reason.one_of_several);
}

void answer_position_query(int from, const void *bytes, size_t size __attribute__((unused))) {
  const PositionQuery *query = bytes;
  if (query->kind == KNOT_REAL && (reporter == NOBODY || from < reporter)) reporter = from;
  PositionAnswer answer = {query->report, own_position(query->clause)};
  position_share_stacks(from, &answer.position);
  channel_post(from, TOPIC_POSITION, &answer, sizeof answer);
}

void take_position(int from, const void *bytes, size_t size __attribute__((unused))) {
  const PositionAnswer *answer = bytes;
  if (!gathering || answer->report != report) return;
  CHECK(!table_find(&replies, from, 0));
  Reply *reply = table_add_new(&replies, sizeof *reply, from, 0);
  reply->position = position_from(from, &answer->position);
}

static void release(Wait *wait) {
  budget_retire(wait_holder(wait));
  blocked_release(wait);
}

void take_release(int from __attribute__((unused)), const void *bytes, size_t size __attribute__((unused))) {
  const Participant *participant = bytes;
  if (blocked_generation() != participant->generation) return;
  WaitReason reason = edges_reason(participant->clause);
  if (reason.held) release(reason.wait);
}

// ---- Gathering positions ----

static void ask_positions(const Participant *participants, size_t count, KnotKind kind) {
  Table asked = {0};
  for (size_t i = 0; i < count; i++) {
    table_add_new(&asked, sizeof(Keyed), participants[i].rank, 0);
    channel_post(participants[i].rank, TOPIC_POSITION_QUERY, &(PositionQuery){report, participants[i].clause, kind},
                 sizeof(PositionQuery));
  }
  for (int rank = 0; kind == KNOT_REAL && rank < world.size; rank++)
    if (!table_find(&asked, rank, 0))
      channel_post(rank, TOPIC_POSITION_QUERY, &(PositionQuery){report, NO_CLAUSE, kind}, sizeof(PositionQuery));
  table_free(&asked);
}

// Entered and left with the lock held.
static void await_replies(const Participant *participants, size_t count, KnotKind kind) {
  size_t replied = 0, expected = kind == KNOT_REAL ? (size_t)world.size : count;
  for (Time began = time_now(); replies.count < expected;) {
    while (replied < count && table_find(&replies, participants[replied].rank, 0)) replied++;
    if (time_now() - began > (replied == count ? TIME_FOR_BYSTANDERS : TIME_FOR_PARTICIPANTS)) return;
    channel_unlock();
    connection_nudge(); // a rank that polls for a lock may be waiting for this rank's library
    if (!channel_serve()) sched_yield();
    channel_lock();
  }
}

// ---- The finding ----

static void show_position(DeadlockFinding *draft, int rank, bool is_participant) {
  Reply *reply = table_find(&replies, rank, 0);
  if (!reply || reply->shown || reply->position.label == LABEL_NONE) return;
  if (reply->position.label == LABEL_FINISHING && !is_participant) return;
  reply->shown = true;
  deadlock_finding_show_wait(draft, &reply->position);
}

static Fault fault_of(KnotKind kind, WaitReason own) {
  const Reply *peer = own.one_of_several ? NULL : table_find(&replies, own.dependency->rank, 0);
  bool peer_finished = !own.dependency->any_of && peer && peer->position.label == LABEL_FINISHING;
  if (peer_finished && own.dependency->if_finished) return own.dependency->if_finished;
  if (kind == KNOT_HIDDEN) return FAULT_HIDDEN_DEADLOCK;
  return peer_finished ? FAULT_PEER_FINISHED : own.wait->is_polling_loop ? FAULT_ENDLESS_POLLING : FAULT_DEADLOCK;
}

static DeadlockFinding *draft_finding(const Participant *participants, size_t count, KnotKind kind, WaitReason own) {
  const Call *call = own.wait->call;
  DeadlockFinding *draft = deadlock_finding_new(fault_of(kind, own), call_name(call), call->stack, own.dependency);
  if (kind == KNOT_REAL) draft->finding.flags = FINDING_ENDS_JOB;
  for (size_t i = 0; i < count; i++) show_position(draft, participants[i].rank, true);
  for (size_t i = 0; i < count; i++) {
    const Reply *reply = table_find(&replies, participants[i].rank, 0);
    if (reply) deadlock_finding_show_causes(draft, &reply->position);
  }
  for (int rank = 0; kind == KNOT_REAL && rank < world.size; rank++) show_position(draft, rank, false);
  return draft;
}

static bool others_are_blocked(const Participant *participants, size_t count) {
  for (size_t i = 1; i < count; i++) {
    const Reply *reply = table_find(&replies, participants[i].rank, 0);
    if (!reply || reply->position.label == LABEL_HELD_FOR || reply->position.label == LABEL_NONE) return false;
  }
  return true;
}

static void conclude(const Participant *participants, size_t count, KnotKind kind) {
  WaitReason own = edges_reason(participants[0].clause);
  bool is_ours = kind == KNOT_REAL ? reporter == world.rank : reporter == NOBODY;
  if (!is_ours || !own.dependency) return;
  DeadlockFinding *draft = draft_finding(participants, count, kind, own);
  if (kind == KNOT_REAL) {
    hidden_deadlock_raise(draft);
    job_end();
  }
  if (own.wait->defer) own.wait->defer(own.wait, own.dependency, draft);
  else hidden_deadlock_raise(draft);
  for (size_t i = 1; i < count; i++)
    channel_post(participants[i].rank, TOPIC_RELEASE, &participants[i], sizeof(Participant));
  if (others_are_blocked(participants, count)) own.wait->ranks_behind = (int)count - 1;
  release(own.wait);
}

void report_deadlock(const Participant *participants, size_t count, KnotKind kind) {
  CHECK(count > 0 && participants[0].rank == world.rank);
  channel_lock();
  gathering = true;
  report++;
  ask_positions(participants, count, kind);
  await_replies(participants, count, kind);
  conclude(participants, count, kind);
  table_free(&replies);
  gathering = false;
  channel_unlock();
}
