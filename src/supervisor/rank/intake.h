// intake.h: judges the records of one rank's processes, answers them, and passes on what belongs in the report.
#pragma once
#include "supervisor/job/member.h"
#include "supervisor/rank/processes.h"
#include "supervisor/suppress/suppress.h"

typedef struct Tally Tally;

typedef struct {
  const Options *options;
  const Placement *placement;
  const Suppressions *suppressions;
  Symbols *symbols;
  Member *member;

  Processes processes;
  Map things_sent, modules_met;
  Tally **tallies;
  size_t tally_count, remarks, problems_told;
  Quota quota;
  OmittedEntry omitted;
  Words gaps_of_tool; // of a system tool that the command names, which may turn out to be a wrapper
  size_t tool;        // its number among the subjects

  bool has_rank, mpi_finalized;
  bool failed, told_to_exit;
  bool job_ended; // by `job_end`, whose sender, if it has one, still waits for its answer
  EndRecord job_end;
  int64_t time_left_ms; // see TimeLimitRecord
} Intake;

// The caller sets the fields up to `member`, and then processes.main_pid.
void intake_start(Intake *intake);
// Takes one packet from process `pid`. Returns the size of the answer to send, or 0. `answer` has room for MAX_RECORD.
size_t intake_packet(Intake *intake, pid_t pid, const void *packet, size_t size, void *answer);
void intake_gap(Intake *intake, const char *why);            // a stated part was left out
void intake_failure(Intake *intake, const char *why);        // so much was left out that the status may not be 0
void intake_pass_time(Intake *intake, int64_t milliseconds); // may end the job
void intake_flush(Intake *intake);                           // passes on what was held back
