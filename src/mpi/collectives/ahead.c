#include "mpi/collectives/ahead.h"
#include "mpi/deadlock/edges.h"
#include "mpi/deadlock/finding.h"

// The deadlock is certain sooner. But if the library lets the rank go on, it reports that itself, and the job runs on.
#define TIME_TO_LEAVE_LIBRARY (3 * SECOND)

typedef struct {
  Keyed by_call;
  List ranks;
  int count;
} AheadCall;

typedef struct {
  Keyed in_library; // by rank, while it is there
  Link link;
  int rank;
  AheadNotice notice;
  const AheadCall *call;
  Time heard_at;
  bool reported;
} AheadRank;

static Table calls, in_library;

void ahead_note_left_library(int from) {
  AheadRank *ahead = table_find(&in_library, from, 0);
  if (ahead) table_remove(&in_library, &ahead->in_library);
}

void ahead_add(int from, const AheadNotice *notice) {
  AheadCall *call = table_find(&calls, notice->context, notice->sequence);
  if (!call) call = table_add_new(&calls, sizeof *call, notice->context, notice->sequence);
  AheadRank *ahead = NEW(AheadRank, 1);
  *ahead = (AheadRank){.rank = from, .notice = *notice, .call = call, .heard_at = time_now()};
  ahead->notice.stack = channel_stack_from(from, notice->stack);
  list_append(&call->ranks, &ahead->link);
  call->count++;
  ahead_note_left_library(from);
  if (notice->enters_library) table_add(&in_library, &ahead->in_library, from, 0);
}

void ahead_catch_up(uint64_t context, uint64_t sequence, void (*visit)(int from, const AheadNotice *notice)) {
  AheadCall *call = table_find(&calls, context, sequence);
  if (!call) return;
  for (Link *link = call->ranks.first, *later; link; link = later) {
    later = link->later;
    AheadRank *ahead = RECORD_OF(link, AheadRank, link);
    visit(ahead->rank, &ahead->notice);
    if (table_find(&in_library, ahead->rank, 0) == ahead) ahead_note_left_library(ahead->rank);
    rs_private_free(ahead);
  }
  table_remove(&calls, &call->by_call);
  rs_private_free(call);
}

// ---- A call that this rank will never begin ----

// On MPI_COMM_WORLD, MPI_Finalize is itself the next collective call, and is compared with the other.
void ahead_report_missed(void) {
  const CollectiveContext *everyone = context_of(handle_find(HANDLE_COMM, (Word)MPI_COMM_WORLD));
  const AheadCall *first = NULL;
  EACH_IN_TABLE(AheadCall, call, &calls) {
    bool is_compared = everyone && call->by_call.major == everyone->id;
    if (!is_compared && (!first || call->by_call.minor < first->by_call.minor)) first = call;
  }
  if (!first) return;
  const AheadRank *ahead = RECORD_OF(first->ranks.first, AheadRank, link);
  const char *function = function_names[ahead->notice.function];
  rs_raise(&(Finding){.fault = FAULT_COLLECTIVE_MISSED,
                      .flags = FINDING_ENDS_JOB,
                      .stack = ahead->notice.stack,
                      .numbers = {world.rank},
                      .texts = {function},
                      .related = {{LABEL_WAITS, ahead->notice.stack, true, ahead->rank, .text = function},
                                  {LABEL_FINISHING, blocked_finishing_at(), true, .rank = world.rank}}});
  job_end();
}

// ---- A cycle with a rank that is in the library ----

// Its last message has come. Only a request of its own could still take a message or take part in something.
static bool cannot_satisfy(int rank, const Dependency *dependency) {
  const AheadRank *ahead = table_find(&in_library, rank, 0);
  QuestionKind kind = dependency->question.kind;
  return ahead && (kind == QUESTION_NONE || (kind != QUESTION_ONE_SIDED && !ahead->notice.has_requests));
}

// If the other rank needs nobody, the library may be waiting for a third rank that is only slow.
static bool is_hopeless(const AheadRank *ahead) {
  const CollectiveContext *context = context_find(ahead->notice.context);
  return !ahead->notice.needs_nobody || (context && ahead->call->count == context->size - 1);
}

static void report_cycle(const AheadRank *ahead, WaitReason own, bool ends_job) {
  const Call *call = own.wait->call;
  Dependency on_this_rank = {.rank = world.rank, .what = "to take part"};
  bool is_hidden = ahead->notice.needs_nobody;
  const char *function = function_names[ahead->notice.function];
  Position positions[] = {position_in(function, ahead->notice.stack, &on_this_rank, is_hidden, false),
                          position_in(call_name(call), call->stack, own.dependency, false, own.one_of_several)};
  positions[0].rank = ahead->rank;
  DeadlockFinding *deadlock = deadlock_finding_new(is_hidden ? FAULT_HIDDEN_DEADLOCK : FAULT_DEADLOCK, function,
                                                   ahead->notice.stack, &on_this_rank);
  deadlock->finding.flags = ends_job ? FINDING_ENDS_JOB : 0;
  for (size_t i = 0; i < COUNT_OF(positions); i++) deadlock_finding_show_wait(deadlock, &positions[i]);
  deadlock_finding_show_causes(deadlock, &positions[1]);
  hidden_deadlock_raise(deadlock);
  if (ends_job) job_end();
}

void ahead_watch(Time now, Time waited) {
  if (blocked_is_finishing()) ahead_report_missed();
  if (!in_library.count || waited < TIME_TO_LEAVE_LIBRARY) return;
  int rank;
  WaitReason own = edges_blocked_by(cannot_satisfy, &rank);
  AheadRank *ahead = own.wait ? table_find(&in_library, rank, 0) : NULL;
  if (!ahead || now - ahead->heard_at < TIME_TO_LEAVE_LIBRARY) return;
  if (is_hopeless(ahead) || !ahead->reported) report_cycle(ahead, own, is_hopeless(ahead));
  ahead->reported = true;
}
