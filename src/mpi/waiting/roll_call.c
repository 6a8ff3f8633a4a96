// Turns a knot into one finding. For a real deadlock every rank is called, so that the finding also shows those that
// wait behind the knot, and so that no other rank reports it again.
#include "mpi/peers/connection.h"
#include "mpi/waiting/budget.h"
#include "mpi/waiting/deadlock.h"
#include <sched.h>
#include <stdio.h>

#define TIME_FOR_BYSTANDERS (100 * MILLISECOND) // a rank that is computing never replies
#define TIME_FOR_PARTIES (5 * SECOND)           // nor need one that was released meanwhile
enum { NAME_TEXT = 48, NOBODY = -1 };

typedef struct {
  uint64_t roll;
  uint32_t clause;
  KnotKind kind;
} Summons;

typedef struct {
  uint64_t roll;
  Label label; // LABEL_NONE: it is running
  int peer;
  StackId stack, started;
  Related clue;
  char text[2 * NAME_TEXT + NEED_TEXT];
} Position;

struct HiddenDeadlock {
  Finding finding;
  char texts[FINDING_RELATED][sizeof(((Position *)NULL)->text)], what[NEED_TEXT];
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

bool roll_is_being_called(void) { return calling || reporter != NOBODY; }

// ---- Replying ----

static Position own_position(uint32_t clause) {
  Grounds grounds = standing_grounds(clause);
  const Need *need = grounds.need;
  Position position = {0};
  if (blocked_is_finishing()) return (Position){.label = LABEL_FINISHING, .stack = blocked_finishing_at()};
  if (!grounds.wait) return position;
  position.stack = grounds.wait->call->stack;
  position.label = !need ? LABEL_WAITS : grounds.held ? LABEL_HELD_FOR : LABEL_WAITS_FOR;
  char whom[NAME_TEXT] = "";
  if (need) {
    position.peer = need->any_of ? member_at(need->any_of, 0) : need->rank;
    position.started = need->started;
    if (need->clue) position.clue = need->clue(need);
    if (grounds.one_of_several && !grounds.held) position.label = LABEL_WAITS_FOR_ANY;
    if (need->any_of && need->any_of->count > 1) snprintf(whom, sizeof whom, " for any rank ");
    else snprintf(whom, sizeof whom, " for rank %d%s ", position.peer, grounds.one_of_several ? ", or another," : "");
  }
  snprintf(position.text, sizeof position.text, "%s%s%s", call_name(grounds.wait->call), whom, need ? need->what : "");
  return position;
}

static void answer_summons(int from, const void *bytes, size_t size __attribute__((unused))) {
  const Summons *summons = bytes;
  if (summons->kind == KNOT_REAL && (reporter == NOBODY || from < reporter)) reporter = from;
  Position position = own_position(summons->clause);
  position.roll = summons->roll;
  channel_share_stack(from, position.stack);
  channel_share_stack(from, position.started);
  channel_share_stack(from, position.clue.stack);
  channel_post(from, TOPIC_POSITION, &position, sizeof position);
}
LISTENER(TOPIC_ROLL_CALL, answer_summons)

static void take_position(int from, const void *bytes, size_t size __attribute__((unused))) {
  const Position *position = bytes;
  if (!calling || position->roll != roll) return;
  Reply *reply = table_add_new(&replies, sizeof *reply, from, 0);
  reply->position = *position;
  reply->position.stack = channel_stack_from(from, position->stack);
  reply->position.started = channel_stack_from(from, position->started);
  reply->position.clue.stack = channel_stack_from(from, position->clue.stack);
}
LISTENER(TOPIC_POSITION, take_position)

static void release(Wait *wait) {
  budget_retire(wait_holder(wait));
  blocked_release(wait);
}

static void take_release(int from __attribute__((unused)), const void *bytes, size_t size __attribute__((unused))) {
  const Party *party = bytes;
  if (blocked_epoch() != party->epoch) return;
  Grounds grounds = standing_grounds(party->clause);
  if (grounds.held) release(grounds.wait);
}
LISTENER(TOPIC_RELEASE, take_release)

// ---- Calling ----

static void summon(const Party *parties, size_t count, KnotKind kind) {
  Table summoned = {0};
  for (size_t i = 0; i < count; i++) {
    table_add_new(&summoned, sizeof(Keyed), parties[i].rank, 0);
    channel_post(parties[i].rank, TOPIC_ROLL_CALL, &(Summons){roll, parties[i].clause, kind}, sizeof(Summons));
  }
  for (int rank = 0; kind == KNOT_REAL && rank < world.size; rank++)
    if (!table_find(&summoned, rank, 0))
      channel_post(rank, TOPIC_ROLL_CALL, &(Summons){roll, NO_CLAUSE, kind}, sizeof(Summons));
  table_free(&summoned);
}

// Entered and left with the lock held.
static void await_replies(const Party *parties, size_t count, KnotKind kind) {
  size_t replied = 0, expected = kind == KNOT_REAL ? (size_t)world.size : count;
  for (Time began = time_now(); replies.count < expected;) {
    while (replied < count && table_find(&replies, parties[replied].rank, 0)) replied++;
    if (time_now() - began > (replied == count ? TIME_FOR_BYSTANDERS : TIME_FOR_PARTIES)) return;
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

static void show_position(Draft *draft, int rank, bool is_party) {
  Reply *reply = table_find(&replies, rank, 0);
  if (!reply || reply->shown || reply->position.label == LABEL_NONE) return;
  const Position *position = &reply->position;
  if (position->label == LABEL_FINISHING && !is_party) return;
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

static Draft *draft_finding(const Party *parties, size_t count, KnotKind kind, Grounds own) {
  Draft *draft = NEW(Draft, 1);
  const Reply *peer = own.one_of_several ? NULL : table_find(&replies, own.need->rank, 0);
  bool abandoned = !own.need->any_of && peer && peer->position.label == LABEL_FINISHING;
  Fault usual = kind == KNOT_HIDDEN ? FAULT_HIDDEN_DEADLOCK : abandoned ? FAULT_PEER_FINISHED : FAULT_DEADLOCK;
  snprintf(draft->what, sizeof draft->what, "%s", own.need->what);
  draft->finding = (Finding){.fault = abandoned && own.need->if_finished ? own.need->if_finished : usual,
                             .flags = kind == KNOT_REAL ? FINDING_ENDS_JOB : 0,
                             .stack = own.wait->call->stack,
                             .numbers = {own.need->rank},
                             .texts = {call_name(own.wait->call), draft->what}};
  for (size_t i = 0; i < count; i++) show_position(draft, parties[i].rank, true);
  for (size_t i = 0; i < count; i++) show_causes(draft, parties[i].rank);
  for (int rank = 0; kind == KNOT_REAL && rank < world.size; rank++) show_position(draft, rank, false);
  return draft;
}

void hidden_deadlock_drop(HiddenDeadlock *deadlock) { rs_private_free(deadlock); }

void hidden_deadlock_raise(HiddenDeadlock *deadlock) {
  rs_raise(&deadlock->finding);
  hidden_deadlock_drop(deadlock);
}

static bool others_are_blocked(const Party *parties, size_t count) {
  for (size_t i = 1; i < count; i++) {
    const Reply *reply = table_find(&replies, parties[i].rank, 0);
    if (!reply || reply->position.label == LABEL_HELD_FOR || reply->position.label == LABEL_NONE) return false;
  }
  return true;
}

static void conclude(const Party *parties, size_t count, KnotKind kind) {
  Grounds own = standing_grounds(parties[0].clause);
  bool is_ours = kind == KNOT_REAL ? reporter == world.rank : reporter == NOBODY;
  if (!is_ours || !own.need) return;
  Draft *draft = draft_finding(parties, count, kind, own);
  if (kind == KNOT_REAL) {
    rs_raise(&draft->finding);
    job_end();
  }
  if (own.wait->defer) own.wait->defer(own.wait, own.need, draft);
  else hidden_deadlock_raise(draft);
  for (size_t i = 1; i < count; i++) channel_post(parties[i].rank, TOPIC_RELEASE, &parties[i], sizeof(Party));
  if (others_are_blocked(parties, count)) own.wait->ranks_behind = (int)count - 1;
  release(own.wait);
}

void roll_call(const Party *parties, size_t count, KnotKind kind) {
  channel_lock();
  calling = true;
  roll++;
  summon(parties, count, kind);
  await_replies(parties, count, kind);
  conclude(parties, count, kind);
  table_free(&replies);
  calling = false;
  channel_unlock();
}
