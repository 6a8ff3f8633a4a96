#include "supervisor/explore/run.h"
#include "supervisor/base/system.h"
#include "supervisor/launch/child.h"
#include "supervisor/launch/installation.h"
#include "supervisor/report/finding.h"
#include "supervisor/schedules/schedule_file.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const RankChoice *run_choice(const Run *run, int rank, ChoiceName name) {
  size_t number = (size_t)map_get(run->by_key, choice_key(rank, name));
  return number ? &run->choices[number - 1] : NULL;
}

// ---- Its schedule file ----

static char *write_plan(const Plan *plan, const char *path) {
  const Run *run = plan->earlier;
  Schedule schedule = {.ranks = run ? run->ranks : 0, .duration_ms = run ? run->duration_ms : 0};
  Map parts = map_new(NULL);
  for (size_t i = 0; run && i < run->choice_count; i++) {
    const RankChoice *choice = &run->choices[i], *change = plan->change;
    if (change && choice == run_choice(run, change->rank, change->record.name)) choice = change;
    else if (plan->keeps && !plan->keeps(choice, change)) continue;
    if (!schedule.parts || !map_get(parts, choice->rank)) {
      const RankTrace *trace = map_get(run->by_rank, choice->rank);
      RankSchedule part = {.rank = choice->rank};
      snprintf(part.program, sizeof part.program, "%s", trace && trace->program ? trace->program : "");
      APPEND(schedule.parts, schedule.part_count, part);
      map_put(parts, choice->rank, (void *)schedule.part_count);
    }
    RankSchedule *part = &schedule.parts[(size_t)map_get(parts, choice->rank) - 1];
    APPEND(part->choices, part->count, (ForcedChoice){choice->record.name, choice->record.value});
  }
  char *problem = schedule_write(&schedule, path);
  splay_tree_delete(parts);
  schedule_free(&schedule);
  return problem;
}

void run_settle_file(Run *run) {
  char *problem = run->is_cited ? write_plan(&(Plan){.earlier = run}, run->path) : NULL;
  if (problem) complain("%s", problem);
  if (!run->is_cited) unlink(run->path);
}

// Other nodes must be able to read it.
static char *schedule_path(const Runner *runner) {
  const char *folder = runner->options->run_dir ?: !access(".", W_OK) ? getpwd() : getenv("TMPDIR");
  return xasprintf("%s/ranksan-%d-%d.schedule", folder ?: "/tmp", getpid(), runner->runs);
}

// ---- Its trace ----

static RankTrace *trace_of(Run *run, int rank) {
  RankTrace *trace = map_get(run->by_rank, rank);
  if (trace) return trace;
  trace = XNEW(RankTrace);
  *trace = (RankTrace){.rank = rank};
  map_put(run->by_rank, rank, trace);
  APPEND(run->traces, run->trace_count, trace);
  return trace;
}

static void take_choice(Run *run, int rank, const ChoiceRecord *record) {
  run->is_stuck |= record->event == CHOICE_STUCK;
  run->has_dropped |= record->event == CHOICE_DROPPED;
  if (record->event == CHOICE_ALTERNATIVE)
    APPEND(run->alternatives, run->alternative_count, (RankChoice){rank, *record});
  if (record->event != CHOICE_MADE || run_choice(run, rank, record->name)) return;
  APPEND(run->choices, run->choice_count, (RankChoice){rank, *record});
  map_put(run->by_key, choice_key(rank, record->name), (void *)run->choice_count);
}

static void take_output(RankTrace *trace, const Entry *entry) {
  trace->output = xrealloc(trace->output, trace->output_size + entry->size);
  memcpy(trace->output + trace->output_size, entry_body(entry), entry->size);
  trace->output_size += entry->size;
}

static void take_entry(Runner *runner, Run *run, const Entry *entry) {
  Record record;
  if (entry->type == ENTRY_OUTPUT) take_output(trace_of(run, entry->rank), entry);
  if (entry_text(entry, ENTRY_PROGRAM)) trace_of(run, entry->rank)->program = xstrdup(entry_body(entry));
  if (entry->type >= ENTRY_JOINED || !record_decode(&record, entry->type, entry_body(entry), entry->size)) return;
  switch (record.type) {
  case RECORD_CHOICE: take_choice(run, entry->rank, &record.choice); break;
  case RECORD_RANK: run->ranks = record.rank.ranks; break;
  case RECORD_MODULE:
    symbols_add_module(runner->symbols, record.module.key, record.texts[0], record.module.role);
    break;
  case RECORD_FAILURE: run->was_cut_short = true; break;
  case RECORD_FINDING:
    run->has_new_finding |= set_add(runner->findings_seen, record_key(&record));
    run->was_cut_short |= record.finding.flags & FINDING_ENDS_JOB || kind_of(&record.finding) == KIND_CRASH ||
                          runner->options->on_error == ON_ERROR_EXIT;
    break;
  default: break;
  }
}

// A schedule that could not be followed was no run of the program, so its end leaves no gap.
static void read_trace(Runner *runner, Run *run, int trace) {
  struct stat status;
  size_t size = fstat(trace, &status) ? 0 : (size_t)status.st_size, offset = 0;
  char *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, trace, 0) : MAP_FAILED;
  if (bytes == MAP_FAILED) return;
  for (const Entry *entry; (entry = entry_next(bytes, size, &offset));) take_entry(runner, run, entry);
  offset = 0;
  for (const Entry *entry; !run->is_stuck && (entry = entry_next(bytes, size, &offset));)
    if (entry->type == RECORD_INCOMPLETE || entry->type == RECORD_FAILURE)
      member_send(runner->member, *entry, entry_body(entry));
  munmap(bytes, size);
}

// ---- Running it ----

static char **command_of(const Runner *runner, const Run *run, const Plan *plan, int trace) {
  const Options *options = runner->options;
  Words words = {0};
  words_add(&words, own_executable());
  words_add(&words, concat("--within=", runner->member->dir.path, NULL));
  words_add(&words, xasprintf("--outer-start=%" PRId64, options->start_ms));
  words_add(&words, xasprintf("--trace=/proc/%d/fd/%d", getpid(), trace));
  words_add(&words, plan->is_repeat ? "--exploring=slowly" : "--exploring=yes");
  words_add(&words, concat("--replay=", run->path, NULL));
  if (options->ranks) words_add(&words, xasprintf("--np=%d", options->ranks));
  if (options->launcher) words_add(&words, concat("--launcher=", options->launcher, NULL));
  words_add_all(&words, options->for_ranks.items);
  words_add(&words, "--");
  words_add_all(&words, options->command);
  return words.items;
}

static void hide_output(void) {
  int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nothing, STDOUT_FILENO);
  close(nothing);
}

static char *start_and_await(Runner *runner, Run *run, char **command) {
  Child child;
  input_rewind(&runner->input);
  int error = child_start(&child, command[0], command, SIGTERM);
  if (error) return xasprintf("cannot run %s: %s", command[0], strerror(error));
  hide_output(); // of the later runs
  while (!child.ended) {
    input_feed(&runner->input, child.signals);
    child_take_signals(&child, false);
  }
  close(child.signals);
  run->status = child.status;
  run->interrupted = child.interrupted;
  return NULL;
}

Run *run_job(Runner *runner, const Plan *plan) {
  runner->runs++;
  Run *run = XNEW(Run);
  *run = (Run){.path = schedule_path(runner), .by_key = map_new(NULL), .by_rank = map_new(NULL)};
  int64_t start = steady_ms();
  int trace = memfd_create("trace", MFD_CLOEXEC);
  char *problem = trace < 0 ? xasprintf("cannot keep a trace: %s", strerror(errno)) : write_plan(plan, run->path);
  problem = problem ?: start_and_await(runner, run, command_of(runner, run, plan, trace));
  run->duration_ms = steady_ms() - start;
  if (problem) member_send_text(runner->member, RECORD_FAILURE, getpid(), problem);
  else read_trace(runner, run, trace);
  close(trace);
  run->was_cut_short |= problem || run->interrupted || run->is_stuck;
  run->is_cited = run->has_new_finding && run->choice_count;
  return run;
}
