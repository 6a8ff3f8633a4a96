// member.h: one supervisor's part in a job. It finds the run directory, starts the collector if there is none, and
// writes the journal. Should the journal or the collector fail, it prints its own findings, so that none is lost.
#pragma once
#include "supervisor/job/own_logs.h"
#include "supervisor/job/run_dir.h"
#include "supervisor/launch/placement.h"
#include <sys/types.h>

typedef struct {
  RunDir dir; // where its journal lies
  RunDir job; // where the collector reads; another only if the job may span nodes
  int journal, doorbell;
  pid_t collector, relay; // if this process started them
  bool behind_front;      // another ranksan started the launcher, and gives the exit status
  bool only_wraps;        // the processes that the logs are about belong to inner jobs
  int rank;
  OwnLogs process_logs, emergency_log;
  bool has_left;
  bool cut_off;
  FILE *backlog; // every entry so far, for the emergency log
  char *backlog_bytes;
  size_t backlog_size;
} Member;

// The front joins as NO_RANK. Refuses to go on if no directory can be written.
void member_join(Member *member, const Options *options, const Placement *placement, Symbols *symbols);
void member_send(Member *member, Entry header, const void *body);
void member_send_text(Member *member, uint32_t type, int pid, const char *text);
// Adds the modules of all other ranks to the symbols, if this supervisor prints stacks itself.
void member_learn_modules(Member *member);
// The last entry. Per-process logs are finished first.
void member_settle(Member *member, int pid, OutcomeEntry outcome);

// Has the collector take that step, and returns its address afterwards.
CollectorAddress member_ask_collector(Member *member, const CollectorRecord *question);

JobState member_state(Member *member); // JOB_ORPHANED once it is cut off
JobState member_await(Member *member, JobPhase phase);
void member_leave(Member *member);
