#include "mpi/collectives/skipped_waits.h"
#include "mpi/collectives/ahead.h"
#include "mpi/deadlock/blocked.h"
#include "mpi/deadlock/budget.h"
#include "mpi/deadlock/skipped.h"
#include "mpi/requests/request.h"

typedef struct {
  Keyed by_call;
  Precondition precondition;
} BegunCall;

static Table begun_calls; // those that had a precondition
static Precondition latest_precondition;
static uint64_t acks = 1ULL << 63; // apart from the serial numbers of sends

static void answer(int to, const AheadNotice *query) {
  const BegunCall *begun = table_find(&begun_calls, query->context, query->sequence);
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
  ahead_catch_up(context->id, context->calls, answer);
  return is_kept;
}

// An empty one says that its sender has left the library.
void answer_begun_query(int from, const void *bytes, size_t size) {
  const AheadNotice *query = bytes;
  if (!size) ahead_note_left_library(from);
  else if (context_lacks_call(query->context, query->sequence)) ahead_add(from, query);
  else answer(from, query);
}

void take_begun_answer(int from, const void *bytes, size_t size __attribute__((unused))) {
  skipped_take_ack(from, *(const uint64_t *)bytes);
}

// A blocking call that goes ahead always says so, whatever the budget, since a real deadlock may follow.
bool collective_record_skipped(const ConsistencyCheck *check, Call *call, bool optional) {
  const CollectiveContext *context = &check->context;
  if (blocked_is_finishing()) return false;
  bool goes_ahead = !consistency_is_over(check), blocks = check->stack == call_stack(call);
  bool enters_library = goes_ahead && blocks && !budget_is_retired(check->stack) &&
                        (!world.concurrent || rs_program_threads(NULL, 0) == 1);
  bool may_skip = budget_may_skip(check->stack, context->size - 1);
  AheadNotice notice = {context->id,
                        context->calls,
                        0,
                        check->stack,
                        check->common.function,
                        optional,
                        enters_library,
                        enters_library && requests_any_active()};
  for (int flat_rank = 0; flat_rank < context->size && (may_skip || enters_library); flat_rank++) {
    if (flat_rank == context->flat_rank) continue;
    int rank = context_world_rank(context, flat_rank);
    Dependency dependency = {
        .rank = rank, .added = optional || goes_ahead, .what = "to take part", .started = blocks ? 0 : check->stack};
    notice.ack = ++acks;
    if (may_skip) skipped_record(call, &(SkippedWait){dependency, .ack = notice.ack, .site = check->stack});
    channel_share_stack(rank, check->stack);
    channel_post(rank, TOPIC_BEGUN_QUERY, &notice, sizeof notice);
  }
  return enters_library;
}

void collective_note_left_library(const ConsistencyCheck *check) {
  for (int flat_rank = 0; flat_rank < check->context.size; flat_rank++)
    if (flat_rank != check->context.flat_rank)
      channel_post(context_world_rank(&check->context, flat_rank), TOPIC_BEGUN_QUERY, NULL, 0);
}
