#include "supervisor/job/roster.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"

// After one rank ends the job, the others get a moment: they are usually about to meet the same fault, or to exit too.
enum { FAULT_GRACE_MS = 500, EXIT_GRACE_MS = 2000, JOIN_GRACE_MS = 2000, STOP_LIMIT_MS = 10000 };

size_t roster_join(Roster *roster, int rank, int ranks, int64_t now_ms) {
  APPEND(roster->seats, roster->count, (Seat){.rank = rank});
  if (rank == NO_RANK) roster->has_front = true;
  else roster->ranks_joined++;
  if (ranks > (int)roster->ranks_expected) roster->ranks_expected = ranks;
  roster->last_join_ms = now_ms;
  return roster->count - 1;
}

void roster_expect(Roster *roster, int ranks) {
  roster->ranks_expected = ranks;
  roster->size_is_unknown = false;
}

static void stop_by(Roster *roster, int64_t deadline_ms) {
  if (!roster->stop_at_ms || deadline_ms < roster->stop_at_ms) roster->stop_at_ms = deadline_ms;
}

void roster_begin_mpi(Roster *roster, size_t seat, int64_t now_ms) {
  roster->seats[seat].in_mpi = roster->mpi_begun = true;
  if (roster->left_before_mpi) stop_by(roster, now_ms + EXIT_GRACE_MS);
}

void roster_settle(Roster *roster, size_t seat, OutcomeEntry outcome, int64_t now_ms) {
  Seat *settling = &roster->seats[seat];
  if (settling->settled) return;
  settling->settled = true;
  settling->outcome = outcome;
  if (settling->rank == NO_RANK) {
    roster->front_settled = true;
    roster->front = outcome;
    stop_by(roster, now_ms + FAULT_GRACE_MS);
    return;
  }
  roster->ranks_settled++;
  roster->left_before_mpi |= !settling->in_mpi;
  if (roster->mpi_begun && !settling->in_mpi) stop_by(roster, now_ms + EXIT_GRACE_MS);
  roster_peer_ended(roster, outcome, now_ms);
}

void roster_peer_ended(Roster *roster, OutcomeEntry outcome, int64_t now_ms) {
  if (!outcome.strands) return;
  bool orderly = outcome.ending == ENDED_BY_EXIT || outcome.ending == ENDED_INTERRUPTED;
  if (!roster->cause.strands) roster->cause = outcome;
  stop_by(roster, now_ms + (orderly ? EXIT_GRACE_MS : FAULT_GRACE_MS));
}

static bool is_partial(const Roster *roster) { return roster->ranks_joined < roster->ranks_expected; }

static JobPhase phase_at(const Roster *roster, int64_t now_ms) {
  bool stopping = roster->stop_at_ms && now_ms >= roster->stop_at_ms;
  bool all_joined = !is_partial(roster) && !roster->size_is_unknown;
  if (roster->ranks_settled < roster->ranks_joined) return stopping ? JOB_STOPPING : JOB_RUNNING;
  if (roster->front_settled) return JOB_REPORTED;
  if (roster->has_front) return stopping || (roster->stop_at_ms && all_joined) ? JOB_RELEASED : JOB_RUNNING;
  return (roster->count && all_joined) || now_ms - roster->last_join_ms > JOIN_GRACE_MS ? JOB_REPORTED : JOB_RUNNING;
}

JobState roster_state(const Roster *roster, int64_t now_ms) {
  int interrupt = roster->front.ending == ENDED_INTERRUPTED ? roster->front.status - SIGNALLED_STATUS : 0;
  JobPhase phase = phase_at(roster, now_ms);
  if (phase > JOB_STOPPING && roster->spawned_jobs) phase = roster->stop_at_ms ? JOB_STOPPING : JOB_RUNNING;
  return (JobState){.phase = phase, .interrupt = interrupt, .partial = is_partial(roster)};
}

bool roster_overdue(const Roster *roster, int64_t now_ms) {
  return roster->stop_at_ms && now_ms > roster->stop_at_ms + STOP_LIMIT_MS &&
         now_ms > roster->last_join_ms + STOP_LIMIT_MS;
}

JobState roster_verdict(const Roster *roster, int for_findings, int for_fault) {
  const Seat *lowest_failing = NULL;
  bool tool_failed = roster->front.ending == ENDED_IN_FAILURE || !roster->ranks_joined,
       all_exited = roster->ranks_joined;
  for (const Seat *seat = roster->seats; seat < roster->seats + roster->count; seat++) {
    if (seat->rank == NO_RANK) continue;
    tool_failed |= seat->outcome.ending == ENDED_IN_FAILURE;
    tool_failed |= seat->outcome.ending == ENDED_STOPPED && !roster->cause.strands; // no rank's status explains it
    all_exited &= seat->outcome.ending == ENDED_BY_EXIT;
    if (seat->outcome.status && (!lowest_failing || seat->rank < lowest_failing->rank)) lowest_failing = seat;
  }

  JobState verdict = {.phase = JOB_REPORTED, .partial = is_partial(roster)};
  const OutcomeEntry *cause = &roster->cause;
  if (roster->front.ending == ENDED_INTERRUPTED && !all_exited) verdict.status = roster->front.status;
  else if (cause->ending == ENDED_BY_FAULT) verdict.status = for_fault;
  else if (cause->ending == ENDED_IN_FAILURE || (tool_failed && !cause->status)) verdict.status = EXIT_TOOL_FAILURE;
  else if (lowest_failing)
    verdict.status = cause->status ?: lowest_failing->outcome.status, verdict.status_from_program = true;
  else if (cause->status) verdict.status = cause->status; // a spawned worker's
  else if (roster->front.ending == ENDED_BY_EXIT && roster->front.status && !cause->strands)
    verdict.status = roster->front.status;
  else verdict.status = for_findings;
  return verdict;
}
