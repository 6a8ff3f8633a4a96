// Turns a knot into one finding. For a real deadlock every rank is called, so that the finding also shows those that
// wait behind the knot, and so that no other rank reports it again.
#include "mpi/deadlock/budget.h"
#include "mpi/deadlock/deadlock.h"
#include "mpi/transport/connection.h"
#include <sched.h>
#include <stdio.h>

#define TIME_FOR_BYSTANDERS (100 * MILLISECOND) // a rank that is computing never replies
#define TIME_FOR_PARTICIPANTS (5 * SECOND)      // nor need one that was released meanwhile
enum { NAME_TEXT = 48, NOBODY = -1 };

typedef struct {
  uint64_t roll;
  uint32_t clause;
  KnotKind kind;
} PositionQuery;

typedef struct {
  uint64_t roll;
  Label label; // LABEL_NONE: it is running
  int peer;
  StackId stack, started;
  Related clue;
  char text[2 * NAME_TEXT + DEPENDENCY_TEXT];
} Position;

struct HiddenDeadlock {
  Finding finding;
  char texts[FINDING_RELATED][sizeof(((Position *)NULL)->text)], what[DEPENDENCY_TEXT];
  size_t shown;
};
typedef HiddenDeadlock Draft;

typedef struct {
  Keyed by_rank;
  Position position;
  bool shown;
} Reply;

static uint64_t roll;
static bool calling;
static int reporter = NOBODY; // the lowest rank that is known to be reporting a real deadlock
static Table replies;

bool deadlock_is_being_reported(void) { return calling || reporter != NOBODY; }

// ---- Replying ----

static Position own_position(uint32_t clause) {
  WaitReason reason = edges_reason(clause);
  const Dependency *dependency = reason.dependency;
  Position position = {0};
  if (blocked_is_finishing()) return (Position){.label = LABEL_FINISHING, .stack = blocked_finishing_at()};
  if (!reason.wait) return position;
  position.stack = reason.wait->call->stack;
  position.label = !dependency ? LABEL_WAITS : reason.held ? LABEL_HELD_FOR : LABEL_WAITS_FOR;
  char whom[NAME_TEXT] = "";
  if (dependency) {
    position.peer = dependency->any_of ? member_at(dependency->any_of, 0) : dependency->rank;
    position.started = dependency->started;
    if (dependency->clue) position.clue = dependency->clue(dependency);
    if (reason.one_of_several && !reason.held) position.label = LABEL_WAITS_FOR_ANY;
    if (dependency->any_of && dependency->any_of->count > 1) snprintf(whom, sizeof whom, " for any rank ");
    else snprintf(whom, sizeof whom, " for rank %d%s ", position.peer, reason.one_of_several ? ", or another," : "");
  }
  snprintf(position.text, sizeof position.text, "%s%s%s", call_name(reason.wait->call), whom,
           dependency ? dependency->what : "");
  return position;
}

void answer_position_query(int from, const void *bytes, size_t size __attribute__((unused))) {
  const PositionQuery *query = bytes;
  if (query->kind == KNOT_REAL && (reporter == NOBODY || from < reporter)) reporter = from;
  Position position = own_position(query->clause);
  position.roll = query->roll;
  channel_share_stack(from, position.stack);
  channel_share_stack(from, position.started);
  channel_share_stack(from, position.clue.stack);
  channel_post(from, TOPIC_POSITION, &position, sizeof position);
}

void take_position(int from, const void *bytes, size_t size __attribute__((unused))) {
  const Position *position = bytes;
  if (!calling || position->roll != roll) return;
  Reply *reply = table_add_new(&replies, sizeof *reply, from, 0);
  reply->position = *position;
  reply->position.stack = channel_stack_from(from, position->stack);
  reply->position.started = channel_stack_from(from, position->started);
  reply->position.clue.stack = channel_stack_from(from, position->clue.stack);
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

// ---- Calling ----

static void ask_positions(const Participant *participants, size_t count, KnotKind kind) {
  Table summoned = {0};
  for (size_t i = 0; i < count; i++) {
    table_add_new(&summoned, sizeof(Keyed), participants[i].rank, 0);
    channel_post(participants[i].rank, TOPIC_POSITION_QUERY, &(PositionQuery){roll, participants[i].clause, kind},
                 sizeof(PositionQuery));
  }
  for (int rank = 0; kind == KNOT_REAL && rank < world.size; rank++)
    if (!table_find(&summoned, rank, 0))
      channel_post(rank, TOPIC_POSITION_QUERY, &(PositionQuery){roll, NO_CLAUSE, kind}, sizeof(PositionQuery));
  table_free(&summoned);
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

static void relate(Draft *draft, Related related) {
  if (draft->shown < FINDING_RELATED) draft->finding.related[draft->shown++] = related;
}

static void show_position(Draft *draft, int rank, bool is_participant) {
  Reply *reply = table_find(&replies, rank, 0);
  if (!reply || reply->shown || reply->position.label == LABEL_NONE) return;
  const Position *position = &reply->position;
  if (position->label == LABEL_FINISHING && !is_participant) return;
  draft->finding.numbers[1] += position->label != LABEL_FINISHING;
  reply->shown = true;
  if (draft->shown == FINDING_RELATED) return;
  char *text = draft->texts[draft->shown];
  snprintf(text, sizeof *draft->texts, "%s", position->text);
  relate(draft, (Related){position->label, position->stack, true, rank, position->peer, text, {0}});
}

static void show_causes(Draft *draft, int rank) {
  const Reply *reply = table_find(&replies, rank, 0);
  if (!reply) return;
  const Position *position = &reply->position;
  if (position->started) relate(draft, (Related){LABEL_STARTED_BY, position->started, .remote = true, .rank = rank});
  if (position->clue.label != LABEL_NONE) relate(draft, position->clue);
}

static Draft *draft_finding(const Participant *participants, size_t count, KnotKind kind, WaitReason own) {
  Draft *draft = NEW(Draft, 1);
  const Reply *peer = own.one_of_several ? NULL : table_find(&replies, own.dependency->rank, 0);
  bool abandoned = !own.dependency->any_of && peer && peer->position.label == LABEL_FINISHING;
  Fault usual = kind == KNOT_HIDDEN ? FAULT_HIDDEN_DEADLOCK : abandoned ? FAULT_PEER_FINISHED : FAULT_DEADLOCK;
  snprintf(draft->what, sizeof draft->what, "%s", own.dependency->what);
  draft->finding = (Finding){.fault = abandoned && own.dependency->if_finished ? own.dependency->if_finished : usual,
                             .flags = kind == KNOT_REAL ? FINDING_ENDS_JOB : 0,
                             .stack = own.wait->call->stack,
                             .numbers = {own.dependency->rank},
                             .texts = {call_name(own.wait->call), draft->what}};
  for (size_t i = 0; i < count; i++) show_position(draft, participants[i].rank, true);
  for (size_t i = 0; i < count; i++) show_causes(draft, participants[i].rank);
  for (int rank = 0; kind == KNOT_REAL && rank < world.size; rank++) show_position(draft, rank, false);
  return draft;
}

void hidden_deadlock_drop(HiddenDeadlock *deadlock) { rs_private_free(deadlock); }

void hidden_deadlock_raise(HiddenDeadlock *deadlock) {
  rs_raise(&deadlock->finding);
  hidden_deadlock_drop(deadlock);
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
  Draft *draft = draft_finding(participants, count, kind, own);
  if (kind == KNOT_REAL) {
    rs_raise(&draft->finding);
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
  channel_lock();
  calling = true;
  roll++;
  ask_positions(participants, count, kind);
  await_replies(participants, count, kind);
  conclude(participants, count, kind);
  table_free(&replies);
  calling = false;
  channel_unlock();
}
