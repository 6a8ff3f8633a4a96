#include "supervisor/explore/explore.h"
#include "supervisor/base/system.h"
#include "supervisor/explore/frontier.h"
#include "supervisor/explore/outcomes.h"
#include "supervisor/job/analyses.h"
#include "supervisor/launch/child.h"
#include "supervisor/launch/launcher.h"
#include <signal.h>
#include <unistd.h>

enum { OTHERS_SHOWN = 2 };

typedef struct {
  Runner runner;
  Analyses findings;
  Frontier frontier;
  Noise noise;
  bool knows_noise;
  Map reported; // offsets of calls
  Run **runs;
  size_t run_count;
  int interrupted;
} Explorer;

static bool may_run(const Explorer *explorer) {
  return explorer->runner.runs < explorer->runner.options->schedules && !explorer->interrupted;
}

static void add_gap(Explorer *explorer, char *why) {
  member_send(explorer->runner.member, (Entry){RECORD_INCOMPLETE, strlen(why) + 1, getpid(), NO_RANK}, why);
  free(why);
}

// Takes over `what`.
static Run *run_once(Explorer *explorer, const Plan *plan, char *what) {
  const Options *options = explorer->runner.options;
  if (what && !options->quiet)
    complain("run %d of at most %d: %s", explorer->runner.runs + 1, options->schedules, what);
  free(what);
  Run *run = run_job(&explorer->runner, plan);
  run_settle_file(run);
  APPEND(explorer->runs, explorer->run_count, run);
  explorer->interrupted = run->interrupted;
  for (size_t i = 0; i < run->trace_count; i++)
    if (run->traces[i]->output_size > MOST_OUTPUT_COMPARED && run->choice_count)
      add_gap(explorer, xasprintf("only the first %d MB of a rank's output were compared", MOST_OUTPUT_COMPARED >> 20));
  return run;
}

// ---- The finding ----

static char *value_text(const ChoiceRecord *choice) {
  return xasprintf(choice->is_index ? "request %d" : "the message of rank %d", choice->value);
}

static RawStack stack_of(const ChoiceRecord *choice) {
  RawStack stack = {.count = choice->frames};
  memcpy(stack.code, choice->code, choice->frames * sizeof(CodeRef));
  return stack;
}

static bool differs_in(const Run *run, const RankChoice *choice) {
  const RankChoice *other = run_choice(run, choice->rank, choice->record.name);
  return other && other->record.value != choice->record.value;
}

static void cite(Record *record, Label label, Run *run) {
  record->related[record->finding.related++] =
      (RawRelated){.facts = {.label = label, .rank = OWN_RANK}, .text = run->path};
  run->is_cited = true;
  run_settle_file(run);
}

// What followed the change was free, so another call may be the one that matters.
static void relate_other_calls(Record *record, const Run *before, const Run *after, const RankChoice *change) {
  Map calls = map_new(NULL);
  set_add(calls, change->record.name.offset);
  for (const RankChoice *choice = after->choices; choice < after->choices + after->choice_count; choice++)
    if (record->finding.related < OTHERS_SHOWN && differs_in(before, choice) &&
        set_add(calls, choice->record.name.offset))
      record->related[record->finding.related++] =
          (RawRelated){{.label = LABEL_ALSO_DIFFERED, .rank = choice->rank, .number = choice->rank},
                       stack_of(&choice->record),
                       choice->record.function};
  splay_tree_delete(calls);
}

static void report_race(Explorer *explorer, const Candidate *candidate, Run *after, Difference difference) {
  const RankChoice *change = &candidate->change;
  Run *before = candidate->run;
  char *values[] = {value_text(&change->record),
                    value_text(&run_choice(before, change->rank, change->record.name)->record)};
  Fault fault = difference.kind == STATUS_DIFFERS ? FAULT_STATUS_DEPENDS_ON_MATCH : FAULT_OUTPUT_DEPENDS_ON_MATCH;
  Record record = {RECORD_FINDING,
                   .finding = {.fault = fault, .numbers = {difference.rank, after->status, before->status}},
                   .stack = stack_of(&change->record),
                   .texts = {change->record.function, values[0], values[1], difference.lines[1], difference.lines[0]}};
  relate_other_calls(&record, before, after, change);
  if (!analyses_suppress(&explorer->findings, &record, change->rank, getpid())) {
    cite(&record, LABEL_SCHEDULE, after);
    cite(&record, LABEL_OTHER_SCHEDULE, before);
    analyses_add_finding(&explorer->findings, &record, change->rank, getpid());
  }
  set_add(explorer->reported, change->record.name.offset);
  free(values[0]), free(values[1]);
}

// ---- Judging a run ----

static bool is_explained(const Explorer *explorer, const Run *before, const Run *after) {
  for (const RankChoice *choice = after->choices; choice < after->choices + after->choice_count; choice++)
    if (map_get(explorer->reported, choice->record.name.offset) && differs_in(before, choice)) return true;
  return false;
}

static void learn_noise(Explorer *explorer, const Run *run) {
  if (!may_run(explorer)) return;
  const Run *repeat = run_once(explorer, &(Plan){.earlier = run, .is_repeat = true},
                               xstrdup("an earlier schedule again, to see which lines differ anyway"));
  if (repeat->was_cut_short) return;
  noise_learn(&explorer->noise, run, repeat);
  explorer->knows_noise = true;
}

static bool agree(const Explorer *explorer, const Run *before, const Run *after) {
  Difference difference = outcomes_compare(&explorer->noise, before, after);
  free(difference.lines[0]), free(difference.lines[1]);
  return difference.kind == OUTCOMES_AGREE;
}

static void judge(Explorer *explorer, const Candidate *candidate, Run *after) {
  const Run *before = candidate->run;
  const RankChoice *made = run_choice(after, candidate->change.rank, candidate->change.record.name);
  if (before->was_cut_short || after->was_cut_short || !made || !differs_in(before, made) ||
      is_explained(explorer, before, after) || agree(explorer, before, after))
    return;
  if (!explorer->knows_noise) learn_noise(explorer, before);
  if (!agree(explorer, before, after)) learn_noise(explorer, after);
  Difference difference = outcomes_compare(&explorer->noise, before, after);
  Candidate followed = {.run = candidate->run, .change = *made};
  if (difference.kind == STATUS_DIFFERS || (difference.kind == OUTPUT_DIFFERS && explorer->knows_noise))
    report_race(explorer, &followed, after, difference);
  else if (difference.kind == OUTPUT_DIFFERS)
    add_gap(explorer, xstrdup("two schedules gave different output, and no run could show whether it differs anyway; "
                              "raise --schedules"));
  free(difference.lines[0]), free(difference.lines[1]);
}

// ---- The search ----

static void try_candidate(Explorer *explorer, const Candidate *candidate) {
  const RankChoice *change = &candidate->change;
  char *value = value_text(&change->record);
  Run *run = run_once(explorer, &(Plan){candidate->run, frontier_keeps, change, false},
                      xasprintf("%s on rank %d takes %s", change->record.function, change->rank, value));
  free(value);
  if (run->is_stuck && !explorer->runner.options->quiet) complain("that schedule is not possible");
  if (!run->is_stuck) frontier_add(&explorer->frontier, run);
  judge(explorer, candidate, run);
}

static void search(Explorer *explorer) {
  frontier_add(&explorer->frontier, run_once(explorer, &(Plan){0}, NULL));
  Candidate next;
  bool is_left;
  while ((is_left = frontier_take(&explorer->frontier, &next)) && may_run(explorer)) try_candidate(explorer, &next);
  for (size_t i = 0; i < explorer->run_count; i++) is_left |= explorer->runs[i]->has_dropped;
  if (explorer->runner.options->quiet || explorer->interrupted) return;
  complain("the program ran %d time%s; %s", explorer->runner.runs, explorer->runner.runs == 1 ? "" : "s",
           is_left ? "more schedules are left" : "no other schedule is left");
}

static void add_to_journal(void *member, const Entry *entry) { member_send(member, *entry, entry_body(entry)); }

// The status is that of the first run, which nothing was forced on.
static OutcomeEntry outcome_of(const Explorer *explorer) {
  int status = explorer->runs[0]->status;
  if (explorer->interrupted) return (OutcomeEntry){ENDED_INTERRUPTED, SIGNALLED_STATUS + explorer->interrupted, false};
  return (OutcomeEntry){ENDED_BY_EXIT, status, false};
}

int explore_run(const Options *options, bool starts_launcher) {
  Options shown = *options;
  if (starts_launcher) {
    LauncherCommand command = launcher_command(options);
    if (command.problem) refuse("%s", command.problem);
    shown.command = command.words.items + command.programs[0];
  }
  if (!options->quiet && options->schedules > 1)
    complain("the program will run up to %d times, with the same input; only the first run's output is shown",
             options->schedules);
  Member member;
  Symbols *symbols = symbols_new();
  signals_hold();
  member_join(&member, &shown, &(Placement){.rank = 0}, symbols);
  member.only_wraps = true;
  Explorer explorer = {.runner = {options, &member, symbols, input_open(), map_new(NULL), 0},
                       .findings = {options, symbols, add_to_journal, .collector = &member},
                       .frontier.changes = map_new(NULL),
                       .noise.lines = map_new(NULL),
                       .reported = map_new(NULL)};
  search(&explorer);
  if (explorer.interrupted) add_gap(&explorer, xstrdup("interrupted before all schedules had been tried"));
  member_settle(&member, getpid(), outcome_of(&explorer));
  int status = member_await(&member, JOB_REPORTED).status;
  member_leave(&member);
  if (explorer.interrupted == SIGINT) die_of(SIGINT); // so that a shell's loop ends too
  return status;
}
