// roster.h: how each supervisor of a job stands, and what follows for the job: when it stops, and its exit status.
// It does no input or output, and is told the time.
#pragma once
#include "supervisor/job/run_dir.h"
#include "supervisor/protocol/entry.h"

typedef struct {
  int rank; // NO_RANK for the ranksan that started the launcher, which is called the front
  bool in_mpi, settled;
  OutcomeEntry outcome;
} Seat;

typedef struct {
  Seat *seats;
  size_t count;
  size_t ranks_joined, ranks_settled, ranks_expected;
  int64_t last_join_ms, stop_at_ms; // the latter is 0 while nothing has ended the job
  size_t spawned_jobs;              // that have yet to end
  bool has_front, front_settled;
  bool size_is_unknown;            // more ranks than expected may join
  bool mpi_begun, left_before_mpi; // by some rank; together they mean that MPI_Init waits for ever
  OutcomeEntry front, cause;       // the cause is the first outcome that strands other ranks
} Roster;

size_t roster_join(Roster *roster, int rank, int ranks, int64_t now_ms); // returns the seat
void roster_expect(Roster *roster, int ranks);                           // as MPI tells
void roster_begin_mpi(Roster *roster, size_t seat, int64_t now_ms);
void roster_settle(Roster *roster, size_t seat, OutcomeEntry outcome, int64_t now_ms);
// For a rank without a seat: one that MPI_Comm_spawn started, or one of the job that spawned this one.
void roster_peer_ended(Roster *roster, OutcomeEntry outcome, int64_t now_ms);

JobState roster_state(const Roster *roster, int64_t now_ms); // its phase is JOB_REPORTED when it is time to report
// Whether seats that are still open should be given up, long after their programs were to be killed.
bool roster_overdue(const Roster *roster, int64_t now_ms);
// `for_findings` is what the findings alone make of the status, and `for_fault` the status after a fatal one.
JobState roster_verdict(const Roster *roster, int for_findings, int for_fault);
