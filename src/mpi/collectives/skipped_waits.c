#include "mpi/collectives/skipped_waits.h"
#include "mpi/collectives/early_messages.h"
#include "mpi/deadlock/budget.h"
#include "mpi/deadlock/skipped.h"

enum { ROUND_BEGUN_QUERY = 255 }; // among the early messages

typedef struct {
  RoundKey call;
  uint64_t ack;
} BegunQuery;

typedef struct {
  Keyed by_call;
  Precondition precondition;
} BegunCall;

static Table begun_calls; // those that had a precondition
static Precondition latest_precondition;
static size_t early_queries;
static uint64_t acks = 1ULL << 63; // apart from the serial numbers of sends

static void answer(int to, const BegunQuery *query) {
  const BegunCall *begun = table_find(&begun_calls, query->call.context, query->call.sequence);
  skipped_announce(to, begun ? begun->precondition : 0);
  channel_post(to, TOPIC_BEGUN_ANSWER, &query->ack, sizeof query->ack);
}

// A context that serves a single call cannot be found, and its id is used again, so it takes no part.
bool collective_note_begun(const ConsistencyCheck *check) {
  const CollectiveContext *context = &check->context;
  Precondition precondition = skipped_precondition();
  bool is_kept = precondition && budget_may_skip(check->stack, 1) && context_find(context->id);
  if (begun_calls.count && latest_precondition <= skipped.ended) table_free(&begun_calls);
  if (is_kept) {
    BegunCall *begun = table_add_new(&begun_calls, sizeof *begun, context->id, context->calls);
    begun->precondition = latest_precondition = precondition;
  }
  RoundKey key = {context->id, context->calls, ROUND_BEGUN_QUERY};
  for (EarlyMessage *early; early_queries && (early = early_message_take(key)); rs_private_free(early)) {
    answer(early->from, (const BegunQuery *)&early->address);
    early_queries--;
  }
  return is_kept;
}

void answer_begun_query(int from, const void *bytes, size_t size) {
  const BegunQuery *query = bytes;
  const CollectiveContext *context = context_find(query->call.context);
  if (!context || context->calls > query->call.sequence) {
    answer(from, query);
  } else {
    early_message_keep(from, bytes, size);
    early_queries++;
  }
}

void take_begun_answer(int from, const void *bytes, size_t size __attribute__((unused))) {
  skipped_take_ack(from, *(const uint64_t *)bytes);
}

void collective_record_skipped(const ConsistencyCheck *check, Call *call, bool held) {
  const CollectiveContext *context = &check->context;
  if (!budget_may_skip(check->stack, context->size - 1)) return;
  for (int flat_rank = 0; flat_rank < context->size; flat_rank++) {
    if (flat_rank == context->flat_rank) continue;
    SkippedWait wait = {{.rank = context_world_rank(context, flat_rank),
                         .added = held,
                         .what = "to take part",
                         .started = check->stack == call_stack(call) ? 0 : check->stack},
                        .ack = ++acks,
                        .site = check->stack};
    if (!skipped_record(call, &wait)) return;
    BegunQuery query = {{context->id, context->calls, ROUND_BEGUN_QUERY}, wait.ack};
    channel_post(wait.dependency.rank, TOPIC_BEGUN_QUERY, &query, sizeof query);
  }
}
