#include "mpi/collectives/agreement.h"
#include "mpi/collectives/mailbox.h"
#include "mpi/collectives/operators.h"
#include "mpi/ordering/clock.h"
#include "mpi/peers/transport.h"

// With 2^k <= size: in round 0 the positions from 2^k on hand their ballots in, rounds 1 to k are the butterfly, and
// round k + 1 hands the tally back.
enum { ROUND_PARCELS = 64, ROUND_CALLED_OFF, NOBODY = -1, MAX_NEEDS = 64 };

typedef struct {
  Address address;
  Terms terms;
  Tally tally;
  StackId stack;
} Ballot; // followed by a clock
_Static_assert(sizeof(Ballot) <= ONE_LINE_BYTES, "every collective call waits for a ballot");

typedef struct {
  int partner; // a position, or NOBODY
  bool sends, receives;
} Step;

static Agreement *running[MAILBOX_BUCKETS];
static const Checkpoint *checkpoint;

static int last_round(const Party *party) { return 32 - __builtin_clz((unsigned)party->size); }

static Step step_of(const Party *party, int round) {
  int last = last_round(party), core = 1, own = party->position;
  while (core <= party->size / 2) core *= 2;
  if (round > 0 && round < last)
    return own < core ? (Step){own ^ 1 << (round - 1), true, true} : (Step){.partner = NOBODY};
  if ((own ^ core) >= party->size) return (Step){.partner = NOBODY};
  bool sends = (own >= core) == (round == 0);
  return (Step){own ^ core, sends, !sends};
}

static Address address_of(const Agreement *agreement, int round) {
  return (Address){agreement->party.id, agreement->party.calls, round};
}

static Agreement **link_to(uint64_t party, uint64_t sequence) {
  Agreement **link = &running[mailbox_bucket(party, sequence)];
  while (*link && ((*link)->party.id != party || (*link)->party.calls != sequence)) link = &(*link)->next;
  return link;
}

// ---- Disputes ----

void agreement_raise(Agreement *agreement, Finding *finding, int other, StackId other_stack) {
  finding->stack = agreement->stack;
  finding->texts[0] = function_names[agreement->terms.function];
  finding->numbers[0] = other;
  if (other_stack && other != world.rank)
    rs_relate(
        finding,
        (Related){.label = LABEL_OTHER_CALL, .stack = other_stack, .remote = true, .rank = other, .number = other});
  agreement->reported = true;
  rs_raise(finding);
  if (finding->flags & FINDING_ENDS_JOB) job_end();
}

// The two forms of a function, for int and for large counts, match each other.
static bool same_function(FunctionId a, FunctionId b) {
  return a == b || contracts[a]->large_id == b || contracts[b]->large_id == a;
}

static bool find_dispute(const Agreement *agreement, const Terms *other, Finding *finding) {
  const Terms *own = &agreement->terms;
  if (!same_function(own->function, other->function)) {
    *finding = (Finding){
        .fault = FAULT_COLLECTIVE_CALLS, .flags = FINDING_ENDS_JOB, .texts = {[1] = function_names[other->function]}};
  } else if (own->root != other->root && own->root != NO_ROOT && other->root != NO_ROOT) {
    const Party *party = &agreement->party;
    *finding = (Finding){
        .fault = party->comm->is_inter ? FAULT_COLLECTIVE_INTER_ROOTS : FAULT_COLLECTIVE_ROOTS,
        .flags = FINDING_ENDS_JOB,
        .numbers = {
            [1] = own->root, other->root, party_world_rank(party, own->root), party_world_rank(party, other->root)}};
  } else if (own->op != other->op && own->op != OPERATOR_NONE && other->op != OPERATOR_NONE) {
    *finding =
        (Finding){.fault = FAULT_COLLECTIVE_OPS, .texts = {[1] = operator_name(own->op), operator_name(other->op)}};
  } else if (own->detail != other->detail) {
    *finding = (Finding){.fault = agreement->detail_fault,
                         .flags = agreement->detail_ends_job ? FINDING_ENDS_JOB : 0,
                         .texts = {[2] = agreement->detail_name}};
  } else {
    return false;
  }
  return true;
}

// Of two ranks that see the same dispute, one reports it: not the one in MPI_Finalize, else the later.
static bool is_reporter(const Agreement *agreement, const Ballot *ballot, Step step) {
  if (!step.sends || ballot->terms.function == ID_MPI_Finalize) return true;
  return agreement->terms.function != ID_MPI_Finalize && agreement->party.position > step.partner;
}

static void __attribute__((noinline)) settle_terms(Agreement *agreement, int from, const Ballot *ballot, Step step) {
  Finding finding;
  if (find_dispute(agreement, &ballot->terms, &finding)) {
    bool ends_job = finding.flags & FINDING_ENDS_JOB;
    bool known = (agreement->tally.flags | ballot->tally.flags) & TALLY_DISPUTED;
    if (is_reporter(agreement, ballot, step) && (ends_job || !known))
      agreement_raise(agreement, &finding, from, channel_stack_from(from, ballot->stack));
    agreement->doomed = ends_job;
    agreement->tally.flags |= TALLY_DISPUTED;
  }
  if (agreement->terms.root == NO_ROOT) agreement->terms.root = ballot->terms.root;
  if (agreement->terms.op == OPERATOR_NONE) agreement->terms.op = ballot->terms.op;
}

// ---- The rounds. All of these need the lock. ----

static void join_clock(Agreement *agreement, const void *clock, size_t size) {
  if (!size) return;
  void *joined = rs_private_alloc(agreement->clock_size + size);
  agreement->clock_size = clock_join(agreement->clock, agreement->clock_size, clock, size, joined);
  if (agreement->clock) rs_private_free(agreement->clock);
  agreement->clock = joined;
}

static void send_ballot(const Agreement *agreement, int position, int round) {
  int to = party_world_rank(&agreement->party, position);
  Ballot ballot = {address_of(agreement, round), agreement->terms, agreement->tally, agreement->stack};
  channel_share_stack(to, agreement->stack);
  Range parts[] = {range_at(&ballot, sizeof ballot), range_at(agreement->clock, agreement->clock_size)};
  channel_post_parts(to, TOPIC_COLLECTIVES, parts, agreement->clock_size ? 2 : 1);
}

void agreement_send(Agreement *agreement, int position, Range head, Range tail) {
  Address address = address_of(agreement, ROUND_PARCELS);
  Range parts[] = {range_at(&address, sizeof address), head, tail};
  channel_post_parts(party_world_rank(&agreement->party, position), TOPIC_COLLECTIVES, parts, tail.size ? 3 : 2);
}

static void next_round(Agreement *agreement) {
  agreement->sent = false;
  if (agreement->round++ < last_round(&agreement->party)) return;
  agreement->round = ROUND_PARCELS;
  if (agreement->terms.root != NO_ROOT && !(agreement->tally.flags & TALLY_ROOTED)) {
    int root = party_world_rank(&agreement->party, agreement->terms.root);
    agreement->doomed = true;
    if (root == world.rank)
      agreement_raise(agreement, &(Finding){.fault = FAULT_COLLECTIVE_NO_ROOT, .flags = FINDING_ENDS_JOB}, root, 0);
  } else if (agreement->kind && agreement->kind->counted) {
    agreement->parcels_due = agreement->kind->counted(agreement);
  }
}

static void take_ballot(Agreement *agreement, int from, const Ballot *ballot, size_t size) {
  const Terms *own = &agreement->terms, *other = &ballot->terms;
  bool is_result = agreement->round == last_round(&agreement->party);
  if (is_result) {
    agreement->terms.root = other->root;
    agreement->tally = ballot->tally;
  } else {
    if (own->function != other->function || own->op != other->op || own->root != other->root ||
        own->detail != other->detail)
      settle_terms(agreement, from, ballot, step_of(&agreement->party, agreement->round));
    agreement->tally.flags |= ballot->tally.flags;
    agreement->tally.balance += ballot->tally.balance;
  }
  join_clock(agreement, ballot + 1, size - sizeof *ballot);
  if (!agreement->doomed) next_round(agreement);
}

static void take(Agreement *agreement, int from, const Address *message, size_t size) {
  if (message->round != ROUND_PARCELS) {
    take_ballot(agreement, from, (const Ballot *)message, size);
    return;
  }
  agreement->parcels_due--;
  agreement->kind->receive(agreement, from, message + 1, size - sizeof *message);
}

static void finish(Agreement *agreement) {
  *link_to(agreement->party.id, agreement->party.calls) = agreement->next;
  __atomic_store_n(&agreement->over, true, __ATOMIC_RELEASE);
  agreement_drop(agreement);
}

static void advance(Agreement *agreement) {
  while (!agreement->doomed) {
    if (agreement->round == ROUND_PARCELS && agreement->parcels_due == 0) {
      finish(agreement);
      return;
    }
    if (agreement->round != ROUND_PARCELS) {
      Step step = step_of(&agreement->party, agreement->round);
      if (step.sends && !agreement->sent) send_ballot(agreement, step.partner, agreement->round);
      agreement->sent = true;
      if (!step.receives) {
        next_round(agreement);
        continue;
      }
    }
    Letter *letter = mailbox_take(address_of(agreement, agreement->round));
    if (!letter) return;
    take(agreement, letter->from, &letter->address, letter->size);
    rs_private_free(letter);
  }
}

// A rank has gone ahead into the library. The rounds go on whenever it can pass ballots again, and still find what
// differs, but no call waits for them. So what would hang the library is looked for now, in that rank's own ballot.
static void take_notice(Agreement *agreement, int from, const Ballot *ballot, size_t size) {
  Finding finding;
  if (agreement->doomed) return;
  if (find_dispute(agreement, &ballot->terms, &finding) && finding.flags & FINDING_ENDS_JOB)
    agreement_raise(agreement, &finding, from, channel_stack_from(from, ballot->stack));
  join_clock(agreement, ballot + 1, size - sizeof *ballot);
  __atomic_store_n(&agreement->called_off, true, __ATOMIC_RELEASE);
}

static bool has_begun(const Address *address) {
  const Party *party = party_find(address->party);
  return party && party->calls > address->sequence;
}

static void on_message(int from, const void *bytes, size_t size) {
  const Address *message = bytes;
  Agreement *agreement = *link_to(message->party, message->sequence);
  if (message->round == ROUND_CALLED_OFF && (agreement || has_begun(message))) {
    if (agreement) take_notice(agreement, from, bytes, size);
  } else if (agreement && message->round == agreement->round && !agreement->doomed) {
    take(agreement, from, message, size);
    advance(agreement);
  } else {
    mailbox_keep(from, message, size);
  }
}
LISTENER(TOPIC_COLLECTIVES, on_message)

// ---- An agreement's life ----

Agreement *agreement_new(Call *call, const Party *party, const AgreementKind *kind, size_t size) {
  Agreement *agreement = rs_private_alloc(size);
  agreement->kind = kind;
  agreement->party = *party;
  handle_hold(party->comm);
  agreement->stack = call_stack(call);
  agreement->terms = (Terms){.function = call->contract->id, .op = OPERATOR_NONE, .root = NO_ROOT};
  agreement->informs = agreement->learns = true;
  agreement->detail_fault = FAULT_COLLECTIVE_ARGUMENTS;
  agreement->references = 1;
  return agreement;
}

void agreement_begin(Agreement *agreement, Party *party) {
  if (agreement->informs) {
    const void *clock;
    size_t size = clock_release(&clock);
    join_clock(agreement, clock, size);
  }
  if (agreement->terms.root == party->position) agreement->tally.flags |= TALLY_ROOTED;
  channel_lock();
  agreement->party.calls = party->calls++;
  agreement->references++;
  Agreement **bucket = &running[mailbox_bucket(party->id, agreement->party.calls)];
  agreement->next = *bucket;
  *bucket = agreement;
  for (Letter *notice; (notice = mailbox_take(address_of(agreement, ROUND_CALLED_OFF))); rs_private_free(notice))
    take_notice(agreement, notice->from, (const Ballot *)&notice->address, notice->size);
  advance(agreement);
  channel_unlock();
}

static bool is_awaitable(const Agreement *agreement) {
  return !agreement_is_over(agreement) && !__atomic_load_n(&agreement->called_off, __ATOMIC_ACQUIRE);
}

void agreement_conclude(Agreement *agreement, Call *call) {
  if (is_awaitable(agreement)) return;
  if (agreement->learns && agreement->clock_size) {
    channel_lock(); // rounds that were called off may still replace the clock
    clock_acquire(agreement->clock, agreement->clock_size);
    channel_unlock();
  }
  // The library may now fail on any rank, for the fault that one of them has reported.
  if (call && (agreement->reported || agreement->tally.flags & TALLY_DISPUTED)) call->reported = true;
}

void agreement_drop(Agreement *agreement) {
  channel_lock();
  bool is_last = --agreement->references == 0;
  channel_unlock();
  if (!is_last) return;
  if (agreement->kind && agreement->kind->destroy) agreement->kind->destroy(agreement);
  if (agreement->clock) rs_private_free(agreement->clock);
  handle_drop(agreement->party.comm);
  rs_private_free(agreement);
}

// ---- Waiting ----

static void need_position(const Agreement *agreement, Needs *needs, int position, bool added, StackId started) {
  bool is_partner = position == step_of(&agreement->party, agreement->round).partner;
  needs_add(needs,
            &(Need){.rank = party_world_rank(&agreement->party, position),
                    .added = added,
                    .question = {QUESTION_COLLECTIVES, {agreement->party.id, agreement->party.calls, is_partner}},
                    .what = "to take part",
                    .started = started,
                    .if_finished = FAULT_COLLECTIVE_MISSED});
}

// A rank that has begun the agreement passes ballots on from any call, so only its own wait on this one binds it.
static bool has_done_its_part(int from, const Question *question) {
  (void)from;
  const Agreement *agreement = *link_to(question->words[0], question->words[1]);
  if (agreement) return !agreement->awaited || agreement->called_off;
  if (question->words[2]) return false; // a partner that has finished has sent its ballot ahead of this answer
  const Party *party = party_find(question->words[0]);
  return !party || party->calls > question->words[1];
}

__attribute__((constructor)) static void answer_questions(void) {
  wait_answer_with(QUESTION_COLLECTIVES, has_done_its_part);
}

static bool awaits_ballot(const Agreement *agreement) {
  return !agreement->over && !agreement->doomed && agreement->round != ROUND_PARCELS;
}

// The partner may be held up by a third rank while it waits in some other call, so the other members are named too.
void agreement_describe(const Agreement *agreement, Needs *needs, bool added) {
  if (!awaits_ballot(agreement)) return;
  const Party *party = &agreement->party;
  int partner = step_of(party, agreement->round).partner;
  for (int i = 0; i < smaller(party->size, MAX_NEEDS); i++) {
    int position = (partner + i) % party->size;
    if (position != party->position) need_position(agreement, needs, position, added, agreement->stack);
  }
}

void agreement_describe_call(uint64_t party, uint64_t sequence, Needs *needs) {
  const Agreement *agreement = *link_to(party, sequence);
  if (agreement) agreement_describe(agreement, needs, false);
}

typedef struct {
  Wait wait;
  Agreement *agreement;
  bool optional;
} AgreementWait;

static Progress poll_agreement(Wait *wait) {
  const AgreementWait *own = (AgreementWait *)wait;
  if (!is_awaitable(own->agreement)) return PROGRESS_OVER;
  return own->optional && awaits_ballot(own->agreement) ? PROGRESS_HELD : PROGRESS_BLOCKED;
}

static void describe_wait(Wait *wait, Needs *needs) {
  const AgreementWait *own = (AgreementWait *)wait;
  const Agreement *agreement = own->agreement;
  if (awaits_ballot(agreement))
    need_position(agreement, needs, step_of(&agreement->party, agreement->round).partner, own->optional, 0);
}

// Inside the library's blocking call this rank can pass no ballot on, so nobody may wait for one.
static void call_off(Agreement *agreement) {
  channel_lock();
  for (int position = 0; position < agreement->party.size && is_awaitable(agreement); position++)
    if (position != agreement->party.position) send_ballot(agreement, position, ROUND_CALLED_OFF);
  agreement->called_off = true;
  channel_unlock();
}

void agreement_await(Agreement *agreement, Call *call, bool optional) {
  if (!is_awaitable(agreement)) return;
  AgreementWait wait = {
      {.call = call, .poll = poll_agreement, .describe = describe_wait, .patient = true}, agreement, optional};
  agreement->awaited = true;
  if (!wait_for(&wait.wait)) call_off(agreement);
  int behind = wait.wait.ranks_behind; // its partner is one of them
  agreement->blocks_all = behind && (agreement->party.size == 2 || behind == world.size - 1);
}

void agreement_set_checkpoint(const Checkpoint *hooks) { checkpoint = hooks; }

void agreement_reach(Agreement *agreement, Party *party, Call *call, bool optional, bool orders_all) {
  const Checkpoint *hooks = orders_all ? checkpoint : NULL;
  if (hooks && !hooks->entering(call, party)) agreement->tally.flags |= TALLY_UNSETTLED;
  agreement_begin(agreement, party);
  agreement_await(agreement, call, optional);
  agreement_conclude(agreement, call);
  if (hooks) hooks->passed(party, agreement_is_over(agreement) && !(agreement->tally.flags & TALLY_UNSETTLED));
}
