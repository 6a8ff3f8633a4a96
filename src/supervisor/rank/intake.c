#include "supervisor/rank/intake.h"
#include "supervisor/launch/installation.h"
#include "supervisor/launch/system_files.h"
#include "supervisor/rank/inner_job.h"
#include "supervisor/rank/scheduled_rank.h"
#include "supervisor/report/baseline.h"
#include "supervisor/report/stack.h"
#include "supervisor/suppress/verdict.h"
#include <limits.h>
#include <unistd.h>

enum { MAX_REMARKS = 10000 };

// One finding of one process. Its count is passed on only when it has doubled, which keeps the journal short.
struct Tally {
  Entry header; // for its RepeatsRecords
  uint32_t serial;
  uint64_t count, count_sent;
};

void intake_start(Intake *intake) {
  intake->processes = (Processes){.options = intake->options, .placement = intake->placement};
  processes_start(&intake->processes);
  intake->things_sent = map_new(NULL);
  intake->modules_met = map_new(NULL);
}

static void pass_on(Intake *intake, const Process *process, uint32_t type, const void *body, size_t size) {
  member_send(intake->member, (Entry){type, size, process->pid, process->image.rank}, body);
}

static void pass_on_text(Intake *intake, const Process *process, uint32_t type, char *text) {
  pass_on(intake, process, type, text, strlen(text) + 1);
  free(text);
}

static void say_once(Intake *intake, uint32_t type, const char *text) {
  if (set_add(intake->things_sent, hash_text(type, text)))
    member_send_text(intake->member, type, intake->processes.main_pid, text);
}

void intake_gap(Intake *intake, const char *why) { say_once(intake, RECORD_INCOMPLETE, why); }
void intake_failure(Intake *intake, const char *why) { say_once(intake, RECORD_FAILURE, why); }

static void take_notes(Intake *intake, Words *notes, RecordType type) {
  for (size_t i = 0; i < notes->count; i++) {
    say_once(intake, type, notes->items[i]);
    free(notes->items[i]);
  }
  free(notes->items);
  *notes = (Words){0};
}

// They cost a remark. Once MPI has begun, buffers go unchecked as well, and that is a gap.
static void tell_symbol_problems(Intake *intake) {
  for (const Words *problems = symbols_problems(intake->symbols); intake->problems_told < problems->count;) {
    const char *problem = problems->items[intake->problems_told++];
    char *why = concat(problem, ", so its variables are not checked", NULL);
    if (intake->has_rank) intake_gap(intake, why);
    else say_once(intake, ENTRY_SYMBOL_PROBLEM, problem);
    free(why);
  }
}

static void take_rank(Intake *intake, Process *process, const RankRecord *world) {
  processes_note_mpi(&intake->processes, process);
  if (intake->placement->ranks > 1 && world->ranks == 1) {
    if (!intake->has_rank) // or else it is the rank's helper
      intake_failure(intake, "ran as an MPI job of its own; does the launcher belong to the program's MPI?");
    return;
  }
  if (!intake->has_rank) intake->member->rank = world->rank;
  intake->has_rank = true;
  intake->problems_told = 0;
  tell_symbol_problems(intake);
  process->image.rank = world->rank;
  pass_on(intake, process, RECORD_RANK, world, sizeof *world);
}

// Of a wrapper or an interpreter, only what involves MPI or a library of the user's own.
static bool is_reported(Intake *intake, const Process *process, const Record *record) {
  if (kind_of(&record->finding) == KIND_MISMATCHED_FREE && !intake->options->mismatched_frees) return false;
  bool is_wrapped_tool = process->image.role == PROCESS_NAMED && process->pid != intake->processes.main_pid;
  // System tools leave their memory for the system to free.
  if (processes_is_reported(&intake->processes, process) && !(is_wrapped_tool && leak_of(&record->finding)))
    return true;
  if (process->silent) return false;
  if (starts_with(kind_name(kind_of(&record->finding)), "mpi-")) return true;
  if (process->image.role == PROCESS_TOOL) return false;
  Stack stack = stack_whole(intake->symbols, &record->stack);
  bool users = false;
  for (const SourceFrame *frame = stack.frames; frame < stack.frames + stack.count && !users; frame++)
    users = frame->role == MODULE_PROGRAM && frame->module_file && strcmp(frame->module_file, process->image.path) &&
            !starts_with(lbasename(frame->module_file), "libpython") && !is_system_file(frame->module_file);
  stack_free(&stack);
  return users;
}

static bool may_be_known(Intake *intake, const Record *record) {
  Baseline *baseline = baseline_open(intake->options->baseline);
  if (!baseline) return false;
  ReportFinding *finding = finding_new(intake->symbols, intake->options, record, intake->member->rank, 0);
  bool known = baseline_may_know(baseline, finding);
  finding_free(finding);
  return known;
}

static Verdict verdict_on(Intake *intake, const Process *process, const Record *record) {
  const Options *options = intake->options;
  const FindingRecord *finding = &record->finding;
  bool counts = severity_of(finding, options) == SEVERITY_ERROR || options->fail_on_warning;
  if (!counts || is_found_at_exit(kind_of(finding)) || options->on_error == ON_ERROR_CONTINUE) return VERDICT_GO_ON;
  if (may_be_known(intake, record)) return VERDICT_GO_ON;
  if (options->on_error == ON_ERROR_EXIT) {
    intake->told_to_exit = true;
    return VERDICT_EXIT;
  }
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host - 1);
  // Given the id of a thread, gdb opens in that thread.
  int thread = finding->thread_id > 0 ? finding->thread_id : process->pid;
  char *which = thread == process->pid ? xstrdup("")
                : finding->team_place  ? xasprintf(" in OpenMP thread %u", finding->team_place - 1)
                                       : xasprintf(" in a thread of process %d", process->pid);
  pass_on_text(
      intake, process, ENTRY_NOTICE,
      xasprintf("rank %d is halted on %s%s. Attach with: gdb -p %d", process->image.rank, host, which, thread));
  free(which);
  return VERDICT_DEBUG;
}

static void pass_on_finding(Intake *intake, const Process *process, const FindingRecord *finding, const void *body,
                            size_t size) {
  Tally *tally = XNEW(Tally);
  uint64_t count = finding->count ?: 1;
  *tally = (Tally){
      {RECORD_REPEATS, sizeof(RepeatsRecord), process->pid, process->image.rank}, intake->tally_count, count, count};
  APPEND(intake->tallies, intake->tally_count, tally);
  map_put(process->tallies, finding->serial, tally);
  FindingRecord *renumbered = xmemdup(body, size, size);
  renumbered->serial = tally->serial;
  pass_on(intake, process, RECORD_FINDING, renumbered, size);
  free(renumbered);
}

// Another rank's stack may lie in a program that this rank does not run.
static bool names_strange_module(Intake *intake, const Record *record) {
  bool strange = false;
  for (const RawRelated *related = record->related; related < record->related + record->finding.related; related++)
    for (size_t i = 0; i < related->stack.count; i++)
      strange |= set_add(intake->modules_met, code_module(related->stack.code[i]));
  return strange;
}

static Verdict take_finding(Intake *intake, Process *process, const Record *record, const void *body, size_t size) {
  char *new_entry = NULL;
  splay_tree_remove(process->tallies, record->finding.serial); // serials start again after exec
  if (!is_reported(intake, process, record)) return VERDICT_SUPPRESSED;
  if (record_is_suppressed(intake->suppressions, intake->options, intake->symbols, record, &new_entry)) {
    intake->omitted.suppressed++;
    return VERDICT_SUPPRESSED;
  }
  if (quota_take(&intake->quota, &record->finding, intake->options)) {
    if (names_strange_module(intake, record)) member_learn_modules(intake->member);
    pass_on_finding(intake, process, &record->finding, body, size);
    if (new_entry) pass_on_text(intake, process, ENTRY_SUPPRESSION, new_entry);
  } else {
    intake->omitted.left_out++;
    free(new_entry);
  }
  return verdict_on(intake, process, record);
}

static void flush_tally(Intake *intake, Tally *tally) {
  if (tally->count <= tally->count_sent) return;
  member_send(intake->member, tally->header, &(RepeatsRecord){tally->serial, tally->count - tally->count_sent});
  tally->count_sent = tally->count;
}

static void take_repeats(Intake *intake, const Process *process, const RepeatsRecord *repeats) {
  Tally *tally = map_get(process->tallies, repeats->serial);
  if (!tally) return;
  tally->count = repeats->count;
  if (tally->count / 2 >= tally->count_sent) flush_tally(intake, tally);
}

void intake_flush(Intake *intake) {
  if (intake->tool == intake->processes.subjects) take_notes(intake, &intake->gaps_of_tool, RECORD_INCOMPLETE);
  for (size_t i = 0; i < intake->tally_count; i++) flush_tally(intake, intake->tallies[i]);
  Entry header = {ENTRY_OMITTED, sizeof intake->omitted, intake->processes.main_pid, intake->member->rank};
  if (intake->omitted.suppressed || intake->omitted.left_out) member_send(intake->member, header, &intake->omitted);
  intake->omitted = (OmittedEntry){0};
}

// Whether what happens to the process happens to the rank, and not just to a helper that it started.
static bool is_the_rank(const Intake *intake, const Process *process) {
  return process->pid == intake->processes.main_pid || process->uses_mpi;
}

// Returns whether to answer now. Without a launcher a child is a job by itself, and its script may have more to run.
static bool take_end(Intake *intake, Process *process, const EndRecord *end) {
  process->end = *end;
  process->has_end = true;
  process->about_to_exec |= end->reason == END_EXEC;
  if (!is_the_rank(intake, process) || (end->reason != END_JOB_ABORT && end->reason != END_JOB_FAULT)) return true;
  if (process->pid != intake->processes.main_pid && !intake->placement->launched) return true;
  if (!intake->job_ended) intake->job_end = *end;
  intake->job_ended = true;
  return false;
}

static bool has_own_figures(const Intake *intake, const Process *process) {
  return processes_is_reported(&intake->processes, process) &&
         (!process->forked_from || process->uses_mpi || intake->options->trace_children == TRACE_ALL);
}

void intake_pass_time(Intake *intake, int64_t milliseconds) {
  if (intake->time_left_ms <= 0 || (intake->time_left_ms -= milliseconds) > 0 || intake->job_ended) return;
  intake_gap(intake, "hung inside the MPI library after a reported fault");
  intake->job_end = (EndRecord){END_JOB_FAULT, EXIT_FINDINGS};
  intake->job_ended = true;
}

static size_t answer_question(Intake *intake, const void *question, size_t size, void *answer) {
  size_t answer_size = symbols_answer(intake->symbols, question, size, answer);
  tell_symbol_problems(intake);
  const char *huge = symbols_huge_module(intake->symbols);
  if (huge && set_add(intake->things_sent, (uintptr_t)huge)) {
    char *remark =
        concat("the debug information of ", huge, " is huge, so its global arrays are checked only as wholes", NULL);
    say_once(intake, RECORD_REMARK, remark);
    free(remark);
  }
  return answer_size;
}

static void take_gap(Intake *intake, const Process *process, const char *why) {
  if (!processes_is_reported(&intake->processes, process) || intake->remarks++ >= MAX_REMARKS) return;
  if (process->image.role != PROCESS_NAMED) {
    intake_gap(intake, why);
    return;
  }
  if (intake->tool != process->image.number)
    while (intake->gaps_of_tool.count) free(intake->gaps_of_tool.items[--intake->gaps_of_tool.count]);
  intake->tool = process->image.number;
  words_add(&intake->gaps_of_tool, xstrdup(why));
}

static size_t give(void *answer, uint32_t verdict) {
  *(uint32_t *)answer = verdict;
  return sizeof(uint32_t);
}

static size_t take_record(Intake *intake, Process *process, const Record *record, const void *body, size_t size,
                          void *answer) {
  const char *text = record->texts[0];
  switch (record->type) {
  case RECORD_HELLO: *(Settings *)answer = processes_settings(&intake->processes, process); return sizeof(Settings);
  case RECORD_MODULE:
    if (!set_add(intake->things_sent, hash_text((uint64_t)record->module.role << 32 | record->module.key, text)))
      return 0;
    set_add(intake->modules_met, record->module.key);
    symbols_add_module(intake->symbols, record->module.key, text, record->module.role);
    pass_on(intake, process, record->type, body, size);
    return 0;
  case RECORD_RANK:
    if (intake->remarks++ < MAX_REMARKS) take_rank(intake, process, &record->rank);
    return 0;
  case RECORD_FINDING: return give(answer, take_finding(intake, process, record, body, size));
  case RECORD_REPEATS: take_repeats(intake, process, &record->repeats); return 0;
  case RECORD_LEFT_OUT: intake->omitted.left_out += record->left_out.count; return 0;
  case RECORD_INCOMPLETE: take_gap(intake, process, text); return 0;
  case RECORD_REMARK:
    if (processes_is_reported(&intake->processes, process) && intake->remarks++ < MAX_REMARKS)
      say_once(intake, RECORD_REMARK, text);
    return 0;
  case RECORD_UNCHECKED: intake_failure(intake, text); return 0;
  case RECORD_FAILURE:
    intake->failed = true;
    intake_failure(intake, text);
    return give(answer, VERDICT_GO_ON);
  case RECORD_EXEC: return give(answer, processes_follow(&intake->processes, process, record));
  case RECORD_FRONT: return inner_job_front(intake->options, intake->member->job.path, process, answer);
  case RECORD_SPAWN: return inner_job_workers(intake->options, intake->member->job.path, process, record, answer);
  case RECORD_NO_LAYER: build_mpi_layer(text, record->texts[1]); return give(answer, VERDICT_GO_ON);
  case RECORD_VARIABLE: return answer_question(intake, body, size, answer);
  case RECORD_POSITION:
  case RECORD_HEAP_SITE:
  case RECORD_HEAP_SAMPLE:
  case RECORD_TOTALS:
    if (has_own_figures(intake, process) && intake->remarks++ < MAX_REMARKS)
      pass_on(intake, process, record->type, body, size);
    return 0;
  case RECORD_SCHEDULE: return schedule_answer(intake, process, record, answer);
  case RECORD_COLLECTOR:
    *(CollectorAddress *)answer = member_ask_collector(intake->member, &record->collector);
    return sizeof(CollectorAddress);
  case RECORD_CHOICE:
  case RECORD_FILE_ACCESSES:
    if (process->uses_mpi) pass_on(intake, process, record->type, body, size);
    return 0;
  case RECORD_END: return take_end(intake, process, &record->end) ? give(answer, VERDICT_GO_ON) : 0;
  case RECORD_STARTING:
    if (!intake->processes.mpi_started) pass_on(intake, process, record->type, body, 0);
    processes_note_mpi(&intake->processes, process);
    return give(answer, VERDICT_GO_ON);
  case RECORD_TIME_LIMIT: // the call may be waiting for a rank that is halted for a debugger
    if (intake->options->on_error != ON_ERROR_DEBUG) intake->time_left_ms = record->time_limit.seconds * 1000LL;
    return give(answer, VERDICT_GO_ON);
  case RECORD_FINALIZED: intake->mpi_finalized = true; return give(answer, VERDICT_GO_ON);
  }
  return 0;
}

size_t intake_packet(Intake *intake, pid_t pid, const void *packet, size_t size, void *answer) {
  RecordHeader header = {0};
  Record record;
  if (size >= sizeof header) memcpy(&header, packet, sizeof header);
  const char *body = (const char *)packet + sizeof header;
  bool valid =
      size >= sizeof header && header.size == size && record_decode(&record, header.type, body, size - sizeof header);
  Process *process = valid && record.type == RECORD_HELLO ? processes_greet(&intake->processes, pid, &record)
                                                          : processes_find(&intake->processes, pid);
  if (valid && process) {
    size_t answer_size = take_record(intake, process, &record, body, size - sizeof header, answer);
    take_notes(intake, &intake->processes.failures, RECORD_FAILURE);
    take_notes(intake, &intake->processes.gaps, RECORD_INCOMPLETE);
    return answer_size;
  }

  intake_failure(intake,
                 "the program sent a damaged record; it may have overwritten ranksan's memory or used its socket");
  uint32_t answered = 1 << RECORD_HELLO | 1 << RECORD_FINDING | 1 << RECORD_FAILURE | 1 << RECORD_VARIABLE |
                      1 << RECORD_END | 1 << RECORD_FINALIZED | 1 << RECORD_STARTING | 1 << RECORD_EXEC |
                      1 << RECORD_FRONT | 1 << RECORD_SPAWN | 1 << RECORD_TIME_LIMIT | 1 << RECORD_SCHEDULE |
                      1 << RECORD_COLLECTOR;
  return size >= sizeof header && header.type < 32 && answered >> header.type & 1 ? give(answer, VERDICT_GO_ON) : 0;
}
