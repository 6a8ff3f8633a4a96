// run.h: one run of the job under --schedules. It is an inner job, whose collector passes findings on to the one
// report, and writes a trace of the rest for the ranksan that the user started. Private to this folder.
#pragma once
#include "record/schedule.h"
#include "supervisor/explore/input.h"
#include "supervisor/job/member.h"

typedef struct {
  int rank;
  ChoiceRecord record;
} RankChoice;

typedef struct {
  int rank;
  char *program; // its digest
  char *output;
  size_t output_size;
} RankTrace;

typedef struct {
  char *path; // of its schedule file
  bool is_cited;
  int status, interrupted, ranks;
  int64_t duration_ms;
  bool is_stuck, has_dropped; // see ChoiceEvent
  bool has_new_finding;
  bool was_cut_short; // by a fault or by a failure of ranksan, which speak for themselves
  RankChoice *choices, *alternatives;
  size_t choice_count, alternative_count;
  Map by_key; // from a choice_key to its index, plus one
  RankTrace **traces;
  size_t trace_count;
  Map by_rank;
} Run;

typedef struct {
  const Options *options;
  Member *member;
  Symbols *symbols;
  Input input;
  Map findings_seen;
  int runs;
} Runner;

// Forces the choices of `earlier` for which `keeps` holds, and `change`. Any of the three may be NULL.
typedef struct {
  const Run *earlier;
  bool (*keeps)(const RankChoice *choice, const RankChoice *change);
  const RankChoice *change;
  bool is_repeat;
} Plan;

Run *run_job(Runner *runner, const Plan *plan);
const RankChoice *run_choice(const Run *run, int rank, ChoiceName name);
void run_settle_file(Run *run); // writes all its choices if a finding cites the file, and otherwise removes it
