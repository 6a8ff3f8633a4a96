#include "mpi/collectives/consistency.h"
#include "mpi/collectives/early_messages.h"
#include "mpi/collectives/mismatch.h"
#include "mpi/collectives/operators.h"
#include "mpi/collectives/parting.h"
#include "mpi/collectives/skipped_waits.h"
#include "mpi/ordering/file_clock.h"

// With 2^k <= size: in round 0 the flat ranks from 2^k on hand their totals in, rounds 1 to k are the butterfly,
// and round k + 1 hands the totals back.
enum { ROUND_DETAILS = 64, ROUND_CALLED_OFF, NOBODY = -1, MAX_DEPENDENCIES = 64 };

typedef struct {
  RoundKey address;
  CommonArguments common;
  Totals totals;
  StackId stack;
} RoundMessage; // followed by a clock
_Static_assert(sizeof(RoundMessage) <= ONE_LINE_BYTES, "every collective call waits for such a message");

typedef struct {
  int partner; // a flat rank, or NOBODY
  bool sends, receives;
} Step;

static ConsistencyCheck *running[EARLY_MESSAGE_BUCKETS];

static int last_round(const CollectiveContext *context) { return 32 - __builtin_clz((unsigned)context->size); }

static Step step_of(const CollectiveContext *context, int round) {
  int last = last_round(context), core = 1, own = context->flat_rank;
  while (core <= context->size / 2) core *= 2;
  if (round > 0 && round < last)
    return own < core ? (Step){own ^ 1 << (round - 1), true, true} : (Step){.partner = NOBODY};
  if ((own ^ core) >= context->size) return (Step){.partner = NOBODY};
  bool sends = (own >= core) == (round == 0);
  return (Step){own ^ core, sends, !sends};
}

static RoundKey key_of(const ConsistencyCheck *check, int round) {
  return (RoundKey){check->context.id, check->context.calls, round};
}

static ConsistencyCheck **link_to(uint64_t context, uint64_t sequence) {
  ConsistencyCheck **link = &running[early_message_bucket(context, sequence)];
  while (*link && ((*link)->context.id != context || (*link)->context.calls != sequence)) link = &(*link)->next;
  return link;
}

// ---- Mismatches ----

// Of two ranks that see the same mismatch, one reports it: not the one in MPI_Finalize, else the later.
static bool is_reporter(const ConsistencyCheck *check, const RoundMessage *message, Step step) {
  if (!step.sends || message->common.function == ID_MPI_Finalize) return true;
  return check->common.function != ID_MPI_Finalize && check->context.flat_rank > step.partner;
}

static void __attribute__((noinline))
compare_arguments(ConsistencyCheck *check, int from, const RoundMessage *message, Step step) {
  Finding finding;
  if (find_mismatch(check, &message->common, &finding)) {
    bool ends_job = finding.flags & FINDING_ENDS_JOB;
    bool known = (check->totals.flags | message->totals.flags) & TOTALS_MISMATCH;
    if (is_reporter(check, message, step) && (ends_job || !known))
      consistency_raise(check, &finding, from, channel_stack_from(from, message->stack));
    check->ends_job_soon = ends_job;
    check->totals.flags |= TOTALS_MISMATCH;
  }
  if (check->common.root == NO_ROOT) check->common.root = message->common.root;
  if (check->common.op == OPERATOR_NONE) check->common.op = message->common.op;
}

// ---- The rounds. All of these need the lock. ----

static void join_clock(ConsistencyCheck *check, const void *clock, size_t size) {
  if (size) joined_clock_add(&check->clock, clock, size / sizeof(Timestamp));
}

static void send_round(const ConsistencyCheck *check, int flat_rank, int round) {
  int to = context_world_rank(&check->context, flat_rank);
  RoundMessage message = {key_of(check, round), check->common, check->totals, check->stack};
  channel_share_stack(to, check->stack);
  Range parts[] = {range_at(&message, sizeof message), joined_clock_bytes(&check->clock)};
  channel_post_parts(to, TOPIC_CONSISTENCY, parts, check->clock.count ? 2 : 1);
}

void consistency_send(ConsistencyCheck *check, int flat_rank, Range head, Range tail) {
  RoundKey address = key_of(check, ROUND_DETAILS);
  Range parts[] = {range_at(&address, sizeof address), head, tail};
  channel_post_parts(context_world_rank(&check->context, flat_rank), TOPIC_CONSISTENCY, parts, tail.size ? 3 : 2);
}

static void next_round(ConsistencyCheck *check) {
  check->sent = false;
  if (check->round++ < last_round(&check->context)) return;
  check->round = ROUND_DETAILS;
  if (check->common.root != NO_ROOT && !(check->totals.flags & TOTALS_ROOTED)) {
    int root = context_world_rank(&check->context, check->common.root);
    check->ends_job_soon = true;
    if (root == world.rank)
      consistency_raise(check, &(Finding){.fault = FAULT_COLLECTIVE_NO_ROOT, .flags = FINDING_ENDS_JOB}, root, 0);
  } else if (check->kind && check->kind->counted) {
    check->details_due = check->kind->counted(check);
  }
}

static void take_round(ConsistencyCheck *check, int from, const RoundMessage *message, size_t size) {
  const CommonArguments *own = &check->common, *other = &message->common;
  bool is_result = check->round == last_round(&check->context);
  if (is_result) {
    check->common.root = other->root;
    check->totals = message->totals;
  } else {
    parting_note(check->context.id, from, check->stack, channel_stack_from(from, message->stack));
    if (own->function != other->function || own->op != other->op || own->root != other->root ||
        own->detail != other->detail)
      compare_arguments(check, from, message, step_of(&check->context, check->round));
    check->totals.flags |= message->totals.flags;
    check->totals.balance += message->totals.balance;
  }
  join_clock(check, message + 1, size - sizeof *message);
  if (!check->ends_job_soon) next_round(check);
}

static void take(ConsistencyCheck *check, int from, const RoundKey *message, size_t size) {
  if (message->round != ROUND_DETAILS) {
    take_round(check, from, (const RoundMessage *)message, size);
    return;
  }
  check->details_due--;
  check->kind->receive(check, from, message + 1, size - sizeof *message);
}

static void finish(ConsistencyCheck *check) {
  *link_to(check->context.id, check->context.calls) = check->next;
  __atomic_store_n(&check->over, true, __ATOMIC_RELEASE);
  consistency_drop(check);
}

static void advance(ConsistencyCheck *check) {
  while (!check->ends_job_soon) {
    if (check->round == ROUND_DETAILS && check->details_due == 0) {
      finish(check);
      return;
    }
    if (check->round != ROUND_DETAILS) {
      Step step = step_of(&check->context, check->round);
      if (step.sends && !check->sent) send_round(check, step.partner, check->round);
      check->sent = true;
      if (!step.receives) {
        next_round(check);
        continue;
      }
    }
    EarlyMessage *early = early_message_take(key_of(check, check->round));
    if (!early) return;
    take(check, early->from, &early->address, early->size);
    rs_private_free(early);
  }
}

// A rank has gone ahead into the library. The rounds go on once it is back, and still find what differs, but no call
// waits for them. So what would hang the library is looked for now, in the arguments that its notice carries.
static void take_notice(ConsistencyCheck *check, int from, const RoundMessage *message, size_t size) {
  Finding finding;
  if (check->ends_job_soon) return;
  parting_note(check->context.id, from, check->stack, channel_stack_from(from, message->stack));
  if (find_mismatch(check, &message->common, &finding) && finding.flags & FINDING_ENDS_JOB)
    consistency_raise(check, &finding, from, channel_stack_from(from, message->stack));
  join_clock(check, message + 1, size - sizeof *message);
  __atomic_store_n(&check->called_off, true, __ATOMIC_RELEASE);
}

static bool has_begun(const RoundKey *address) {
  const CollectiveContext *context = context_find(address->context);
  return context && context->calls > address->sequence;
}

void take_consistency_message(int from, const void *bytes, size_t size) {
  const RoundKey *message = bytes;
  ConsistencyCheck *check = *link_to(message->context, message->sequence);
  if (message->round == ROUND_CALLED_OFF && (check || has_begun(message))) {
    if (check) take_notice(check, from, bytes, size);
  } else if (check && message->round == check->round && !check->ends_job_soon) {
    take(check, from, message, size);
    advance(check);
  } else {
    early_message_keep(from, message, size);
  }
}

// ---- A check's life ----

ConsistencyCheck *consistency_new(Call *call, const CollectiveContext *context, const ConsistencyKind *kind,
                                  size_t size) {
  ConsistencyCheck *check = rs_private_alloc(size);
  check->kind = kind;
  check->context = *context;
  handle_hold(context->comm);
  check->stack = call_stack(call);
  check->common = (CommonArguments){.function = call->contract->id, .op = OPERATOR_NONE, .root = NO_ROOT};
  check->informs = check->learns = true;
  check->detail_fault = FAULT_COLLECTIVE_ARGUMENTS;
  check->references = 1;
  return check;
}

// Blocking calls of one function, root and context have the same ranks learn, and in the order of the calls.
static uint64_t audience_of(const ConsistencyCheck *check, const CollectiveContext *context) {
  return check->is_blocking ? hash_words(context->id, (uint64_t)check->common.root << 16 | check->common.function) : 0;
}

void consistency_begin(ConsistencyCheck *check, CollectiveContext *context) {
  if (check->informs) {
    const void *clock;
    size_t size = clock_release(&clock);
    join_clock(check, clock, size);
    if (file_clock.version) file_clock_contribute(&check->clock, audience_of(check, context));
  }
  if (check->common.root == context->flat_rank) check->totals.flags |= TOTALS_ROOTED;
  channel_lock();
  check->context.calls = context->calls++;
  check->references++;
  if (collective_note_begun(check)) check->totals.flags |= TOTALS_PRECONDITION;
  ConsistencyCheck **bucket = &running[early_message_bucket(context->id, check->context.calls)];
  check->next = *bucket;
  *bucket = check;
  for (EarlyMessage *notice; (notice = early_message_take(key_of(check, ROUND_CALLED_OFF))); rs_private_free(notice))
    take_notice(check, notice->from, (const RoundMessage *)&notice->address, notice->size);
  advance(check);
  channel_unlock();
}

static bool is_awaitable(const ConsistencyCheck *check) {
  return !consistency_is_over(check) && !__atomic_load_n(&check->called_off, __ATOMIC_ACQUIRE);
}

void consistency_conclude(ConsistencyCheck *check, Call *call) {
  if (is_awaitable(check)) return;
  if (check->learns && check->clock.count) {
    channel_lock(); // rounds that were called off may still change the clock
    joined_clock_acquire(&check->clock, check->is_world_barrier && consistency_is_over(check), check->totals.flags);
    channel_unlock();
  }
  // The library may now fail on any rank, for the fault that one of them has reported.
  if (call && (check->reported || check->totals.flags & TOTALS_MISMATCH)) call->reported = true;
}

void consistency_note_waited(ConsistencyCheck *check, Call *call, bool optional) {
  if (LIKELY(consistency_is_over(check) && !(check->totals.flags & TOTALS_PRECONDITION))) return;
  channel_lock();
  check->is_in_library = collective_record_skipped(check, call, optional);
  channel_unlock();
}

void consistency_note_returned(ConsistencyCheck *check) {
  if (LIKELY(!check->is_in_library)) return;
  channel_lock();
  collective_note_left_library(check);
  channel_unlock();
}

void consistency_drop(ConsistencyCheck *check) {
  channel_lock();
  bool is_last = --check->references == 0;
  channel_unlock();
  if (!is_last) return;
  if (check->kind && check->kind->destroy) check->kind->destroy(check);
  joined_clock_free(&check->clock);
  handle_drop(check->context.comm);
  rs_private_free(check);
}

// ---- Waiting ----

static void depend_on(const ConsistencyCheck *check, Dependencies *dependencies, int flat_rank, bool added,
                      StackId started) {
  bool is_partner = flat_rank == step_of(&check->context, check->round).partner;
  dependencies_add(dependencies, &(Dependency){.rank = context_world_rank(&check->context, flat_rank),
                                               .added = added,
                                               .question = {QUESTION_COLLECTIVES,
                                                            {check->context.id, check->context.calls, is_partner}},
                                               .what = "to take part",
                                               .started = started,
                                               .clue = parting_clue,
                                               .if_finished = FAULT_COLLECTIVE_MISSED});
}

// A rank that has begun the check goes on with its rounds in any call, so only its own wait on this one binds it.
bool has_joined_check(int from, const Question *question) {
  (void)from;
  const ConsistencyCheck *check = *link_to(question->words[0], question->words[1]);
  if (check) return !check->awaited || check->called_off;
  if (question->words[2]) return false; // a partner that has finished has sent its round message ahead of this answer
  const CollectiveContext *context = context_find(question->words[0]);
  return !context || context->calls > question->words[1];
}

static bool awaits_round(const ConsistencyCheck *check) {
  return !check->over && !check->ends_job_soon && check->round != ROUND_DETAILS;
}

// The partner may be held up by a third rank while it waits in some other call, so the other members are named too.
void consistency_describe(const ConsistencyCheck *check, Dependencies *dependencies, bool added) {
  if (!awaits_round(check)) return;
  const CollectiveContext *context = &check->context;
  int partner = step_of(context, check->round).partner;
  for (int i = 0; i < smaller(context->size, MAX_DEPENDENCIES); i++) {
    int flat_rank = (partner + i) % context->size;
    if (flat_rank != context->flat_rank) depend_on(check, dependencies, flat_rank, added, check->stack);
  }
}

void consistency_describe_call(uint64_t context, uint64_t sequence, Dependencies *dependencies) {
  const ConsistencyCheck *check = *link_to(context, sequence);
  if (check) consistency_describe(check, dependencies, false);
}

typedef struct {
  Wait wait;
  ConsistencyCheck *check;
  bool optional;
} ConsistencyWait;

static Progress poll_check(Wait *wait) {
  const ConsistencyWait *own = (ConsistencyWait *)wait;
  if (!is_awaitable(own->check)) return PROGRESS_OVER;
  return own->optional && awaits_round(own->check) ? PROGRESS_HELD : PROGRESS_BLOCKED;
}

static void describe_wait(Wait *wait, Dependencies *dependencies) {
  const ConsistencyWait *own = (ConsistencyWait *)wait;
  const ConsistencyCheck *check = own->check;
  if (awaits_round(check))
    depend_on(check, dependencies, step_of(&check->context, check->round).partner, own->optional, 0);
}

// Inside the library's blocking call this rank takes part in no round, so nobody may wait for it.
static void call_off(ConsistencyCheck *check) {
  channel_lock();
  for (int flat_rank = 0; flat_rank < check->context.size && is_awaitable(check); flat_rank++)
    if (flat_rank != check->context.flat_rank) send_round(check, flat_rank, ROUND_CALLED_OFF);
  check->called_off = true;
  channel_unlock();
}

void consistency_await(ConsistencyCheck *check, Call *call, bool optional) {
  if (!is_awaitable(check)) return;
  ConsistencyWait wait = {
      {.call = call, .poll = poll_check, .describe = describe_wait, .is_always_held = true}, check, optional};
  check->awaited = true;
  if (!wait_for(&wait.wait)) call_off(check);
  int behind = wait.wait.ranks_behind; // its partner is one of them
  check->blocks_all = behind && (check->context.size == 2 || behind == world.size - 1);
}

void consistency_reach(ConsistencyCheck *check, CollectiveContext *context, Call *call, bool optional,
                       bool orders_all) {
  if (orders_all && !on_checkpoint_entered(call, context)) check->totals.flags |= TOTALS_UNSETTLED;
  check->is_blocking = true;
  check->is_world_barrier |= orders_all && context->size == world.size;
  if (check->is_world_barrier) check->totals.flags |= clock_use();
  consistency_begin(check, context);
  consistency_await(check, call, optional);
  consistency_note_waited(check, call, optional);
  consistency_conclude(check, call);
  if (orders_all)
    on_checkpoint_passed(context, consistency_is_over(check) && !(check->totals.flags & TOTALS_UNSETTLED));
}
