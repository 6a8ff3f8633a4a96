#include "supervisor/job/collector.h"
#include "supervisor/base/system.h"
#include "supervisor/formats/text.h"
#include "supervisor/job/analyses.h"
#include "supervisor/job/files.h"
#include "supervisor/job/network.h"
#include "supervisor/job/outer_job.h"
#include "supervisor/job/relay.h"
#include "supervisor/job/roster.h"
#include "supervisor/job/sources.h"
#include "supervisor/job/status.h"
#include "supervisor/report/baseline.h"
#include "supervisor/report/merge.h"
#include "supervisor/report/ranks.h"
#include <unistd.h>

#define RANK_SUFFIX ".rank%d"

enum {
  TICK_MS = 100,
  GATHER_MS = 100, // a finding waits this long, so that it can be printed with the other ranks that meet it
  DRAFT_EVERY_MS = 1000,
  LEAVE_LIMIT_MS = 3000,
};

typedef struct {
  const Options *options;
  const Placement *placement;
  const RunDir *dir;
  Sources sources;
  Roster roster;
  OuterJob outer;   // takes the report's place while it is reached
  int ranks;        // of this job, without its inner jobs
  RankSet heard;    // the ranks that have joined
  RankSet in_world; // those that got through MPI_Init, where each waits for the ranksan in every other
  Merger *merger;
  Analyses analyses;
  Questions questions;
  TextLog log;
  int64_t print_at_ms, draft_at_ms;
  bool has_draft;
  size_t findings_drafted;
  int drafted_rank; // in the name of the drafts, or 0
  JobState published;
  Network network;
} Collector;

static bool read_sources(Collector *collector) {
  return sources_read(&collector->sources, collector->roster.ranks_settled || collector->roster.front_settled);
}

static Source *end_of_sources(const Collector *collector) {
  return collector->sources.items + collector->sources.count;
}

static void add_entry(Collector *collector, const Source *source, const Entry *entry) {
  uint32_t number = source - collector->sources.items;
  if (!(entry = analyses_take(&collector->analyses, entry))) return;
  if (snapshot_add(&collector->questions.snapshot, collector->merger->report.symbols, entry)) return;
  outer_job_pass(&collector->outer, number, entry);
  merger_add(collector->merger, number, entry);
  if (entry_text(entry, ENTRY_SYMBOL_PROBLEM))
    symbols_add_problem(collector->merger->report.symbols, entry_body(entry));
  if (entry_text(entry, ENTRY_NOTICE) && !collector->outer.reached) {
    text_update(&collector->log, &collector->merger->report); // the finding that it is about comes first
    complain("%s", entry_body(entry));
  }
}

static void add_own_entry(void *context, const Entry *entry) {
  Collector *collector = context;
  outer_job_pass(&collector->outer, UINT32_MAX, entry);
  merger_add(collector->merger, UINT32_MAX, entry);
}

// `type` is RECORD_INCOMPLETE or RECORD_FAILURE.
static void add_gap(Collector *collector, RecordType type, const char *why, int rank) {
  outer_job_pass_text(&collector->outer, type, why, rank);
  (type == RECORD_FAILURE ? merger_add_failure : merger_add_gap)(collector->merger, why, rank);
}

static void end_inner_job(Collector *collector, Source *source, OutcomeEntry outcome) {
  if (source->settled) return;
  source->settled = true;
  if (!source->spawned) return;
  collector->roster.spawned_jobs--;
  roster_peer_ended(&collector->roster, outcome, steady_ms());
}

static void update_roster(Collector *collector, Source *source, const Entry *entry) {
  const JoinedEntry *joined = ENTRY_AS(entry, ENTRY_JOINED, JoinedEntry);
  const OutcomeEntry *outcome = ENTRY_AS(entry, ENTRY_OUTCOME, OutcomeEntry);
  const RankRecord *world = ENTRY_AS(entry, RECORD_RANK, RankRecord);
  if (joined && !source->seated) {
    source->seat = roster_join(&collector->roster, entry->rank, joined->ranks, steady_ms());
    source->seated = true;
  }
  if (!source->seated) return;
  int ranks = world ? world->ranks : joined ? joined->ranks : 0;
  if (ranks > collector->ranks && ranks <= MAX_RANKS) collector->ranks = ranks;
  if ((ranks || outcome) && entry->rank >= 0 && entry->rank < MAX_RANKS) ranks_add(&collector->heard, entry->rank);
  if (world && entry->rank >= 0 && entry->rank < MAX_RANKS) ranks_add(&collector->in_world, entry->rank);
  if (world && collector->placement->size_is_unknown) roster_expect(&collector->roster, collector->ranks);
  if (entry->type == RECORD_STARTING) roster_begin_mpi(&collector->roster, source->seat, steady_ms());
  if (outcome) roster_settle(&collector->roster, source->seat, *outcome, steady_ms());
  source->settled |= outcome != NULL;
}

static void take_entry(Collector *collector, Source *source, const Entry *entry) {
  const InnerJobEntry *inner = ENTRY_AS(entry, ENTRY_INNER_JOB, InnerJobEntry);
  const OutcomeEntry *outcome = ENTRY_AS(entry, ENTRY_OUTCOME, OutcomeEntry);
  const CollectorRecord *question = ENTRY_AS(entry, RECORD_COLLECTOR, CollectorRecord);
  if (question) {
    // A front must give the status, and an outer job has taken this one's findings already.
    network_take_step(&collector->network, question, !collector->roster.has_front && !collector->outer.reached);
    return;
  }
  if (inner && !source->inner && !source->seated) {
    source->inner = true;
    source->spawned = inner->spawned;
    collector->roster.spawned_jobs += source->spawned;
  }
  if (!source->inner) update_roster(collector, source, entry);
  else if (outcome) end_inner_job(collector, source, *outcome);
  if (source->inner || source->seated) add_entry(collector, source, entry);
}

static void merge_source(Collector *collector, Source *source) {
  size_t offset = 0;
  for (const Entry *entry; (entry = entry_next(source->pending, source->pending_size, &offset));)
    if (entry->type != RECORD_MODULE) take_entry(collector, source, entry);
  source_take(source, offset);
}

static void give_up_on(Collector *collector, Source *source) {
  if (source->inner) {
    add_gap(collector, RECORD_FAILURE, "a job that the program started was killed, or has not ended", NO_RANK);
    end_inner_job(collector, source, (OutcomeEntry){ENDED_IN_FAILURE, .strands = true});
    return;
  }
  int rank = collector->roster.seats[source->seat].rank;
  const char *why = rank == NO_RANK ? "the ranksan that started the launcher was killed"
                                    : "killed together with its ranksan, or cut off from the run directory";
  add_gap(collector, RECORD_INCOMPLETE, why, rank);
  source->settled = true;
  roster_settle(&collector->roster, source->seat, (OutcomeEntry){ENDED_IN_FAILURE, .strands = true}, steady_ms());
}

// Returns whether there was anything new.
static bool merge_sources(Collector *collector) {
  // A finding may hold another rank's stack, whose modules that rank noted earlier: so read all again, modules first.
  bool grew = read_sources(collector);
  if (grew) read_sources(collector);
  Source *end = end_of_sources(collector);
  for (Source *source = collector->sources.items; source < end; source++) {
    size_t offset = 0;
    for (const Entry *entry; (entry = entry_next(source->pending, source->pending_size, &offset));)
      if (entry->type == RECORD_MODULE) add_entry(collector, source, entry);
  }
  for (Source *source = collector->sources.items; source < end; source++) merge_source(collector, source);
  bool overdue = roster_overdue(&collector->roster, steady_ms());
  for (Source *source = collector->sources.items; source < end; source++) {
    if (!(source->seated || source->inner) || source->settled) continue;
    if (!source->alive || (overdue && (source->inner || collector->roster.seats[source->seat].rank != NO_RANK)))
      give_up_on(collector, source);
  }
  return grew;
}

// Whether MPI has more ranks than the environment told of, which may be that of an outer launcher.
static bool is_misplaced(const Collector *collector) {
  return !collector->roster.has_front && collector->in_world.count && collector->ranks > collector->placement->ranks &&
         !collector->placement->size_is_unknown;
}

static const RankSet *covered_ranks(const Collector *collector) {
  return is_misplaced(collector) ? &collector->in_world : &collector->heard;
}

// Nodes that share no run directory may still share the report's, so each but the first adds a rank to the name.
static bool write_files(Collector *collector, const Report *report, bool draft) {
  if (collector->options->within) return true; // the files are the outer job's
  const RankSet *covered = covered_ranks(collector);
  int lowest = covered->count ? covered->runs[0].first : 0;
  bool one_of_several = collector->placement->many_nodes || !collector->placement->launched || is_misplaced(collector);
  collector->drafted_rank = one_of_several && !collector->roster.has_front ? lowest : 0;
  char *suffix = collector->drafted_rank ? xasprintf(RANK_SUFFIX, lowest) : xstrdup("");
  bool written = files_write(collector->options, report, collector->placement->rank, suffix, draft);
  free(suffix);
  return written;
}

// If the collector itself is killed, the files hold what was found, and never an earlier run's verdict.
static void write_draft(Collector *collector) {
  Report draft = collector->merger->report;
  fingerprints_assign(&draft);
  draft.gaps = &(Gap){.why = "the job had not ended when this was written"};
  draft.gap_count = 1;
  draft.exit_status = EXIT_TOOL_FAILURE;
  int64_t start = steady_ms();
  write_files(collector, &draft, true);
  collector->has_draft = true;
  collector->findings_drafted = draft.finding_count;
  collector->draft_at_ms = steady_ms() + DRAFT_EVERY_MS + 20 * (steady_ms() - start); // at most a 20th of the time
}

static void show_news(Collector *collector) {
  if (collector->outer.reached) return;
  const Report *report = &collector->merger->report;
  int64_t now = steady_ms();
  if (collector->log.seen == report->finding_count) collector->print_at_ms = 0;
  else if (!collector->print_at_ms) collector->print_at_ms = now + (report->ranks > 1 ? GATHER_MS : 0);
  if (collector->print_at_ms && now >= collector->print_at_ms) text_update(&collector->log, report);
  bool is_due = collector->has_draft ? collector->findings_drafted < report->finding_count
                                     : report->finding_count || ranks_hold(&collector->heard, 0);
  if (is_due && now >= collector->draft_at_ms) write_draft(collector);
}

static void note_absent_ranks(Collector *collector) {
  const Roster *roster = &collector->roster;
  if (!roster->ranks_joined) {
    add_gap(collector, RECORD_FAILURE, "the launcher started no rank, or none that could reach the run directory",
            NO_RANK);
    return;
  }
  if (roster->mpi_begun && roster->left_before_mpi)
    for (const Seat *seat = roster->seats; seat < roster->seats + roster->count; seat++)
      if (seat->rank >= 0 && !seat->in_mpi && seat->outcome.ending == ENDED_BY_EXIT)
        add_gap(collector, RECORD_INCOMPLETE, "exited without calling MPI_Init, in which the other ranks wait",
                seat->rank);
  RankSet absent = ranks_missing(covered_ranks(collector), collector->ranks);
  for (size_t i = 0; i < absent.count; i++)
    for (int rank = absent.runs[i].first; rank <= absent.runs[i].last; rank++)
      if (collector->in_world.count)
        add_gap(collector, RECORD_INCOMPLETE, "not in this report: on a node that reports for itself (see --run-dir)",
                rank);
      else
        add_gap(collector, RECORD_FAILURE,
                "not in this report: started without ranksan, or on a node that reports for itself (see --run-dir)",
                rank);
  free(absent.runs);
}

// Where that left variables unchecked, a gap says so already.
static void remark_on_symbols(Merger *merger) {
  const Report *report = &merger->report;
  const Words *problems = symbols_problems(report->symbols);
  for (size_t i = 0; i < problems->count; i++) {
    bool said = false;
    for (size_t gap = 0; gap < report->gap_count; gap++) said |= starts_with(report->gaps[gap].why, problems->items[i]);
    char *remark = concat(problems->items[i], ", so its frames say less and its arrays are not checked", NULL);
    if (!said) merger_add_remark(merger, remark);
    free(remark);
  }
}

static JobState write_report(Collector *collector) {
  const Options *options = collector->options;
  Report *report = &collector->merger->report;
  merger_finish(collector->merger);
  JobState verdict =
      roster_verdict(&collector->roster, merger_status(collector->merger), options->error_status ?: EXIT_FINDINGS);
  const char *failure = collector->merger->failure;
  if (failure && !verdict.status) verdict.status = EXIT_TOOL_FAILURE;
  report->exit_status = verdict.status;
  report->ended_ms = epoch_ms();
  remark_on_symbols(collector->merger);
  text_finish(&collector->log, report);
  if (logs_per_process(options) ? report->gap_count : failure && collector->log.out != stderr)
    complain("INCOMPLETE check: %s", failure ?: report->gaps[0].why);
  bool log_failed = options->log_file && ferror(collector->log.out);
  if (log_failed) {
    complain("cannot write %s; the report follows here", options->log_file);
    TextLog spare = text_open(stderr, options);
    text_finish(&spare, report);
  }
  if ((!write_files(collector, report, false) || log_failed) && !verdict.status_from_program)
    verdict.status = EXIT_TOOL_FAILURE;
  return verdict;
}

// The outer job gives the status for findings and gaps, so that a script that started this one goes on as natively.
static JobState end_job(Collector *collector) {
  const Roster *roster = &collector->roster;
  analyses_finish(&collector->analyses);
  note_absent_ranks(collector);
  for (Source *source = collector->sources.items; source < end_of_sources(collector); source++)
    if (source->inner && !source->settled) give_up_on(collector, source);
  JobState verdict = roster_verdict(roster, 0, collector->options->error_status ?: EXIT_FINDINGS);
  outer_job_settle(&collector->outer, roster->cause);
  if (!collector->outer.reached) return write_report(collector);
  // The launcher would kill the ranks that spawned this job as soon as one of ours exits.
  for (int64_t limit = steady_ms() + LEAVE_LIMIT_MS;
       collector->options->spawn && roster->cause.strands && steady_ms() < limit; pause_ms(TICK_MS))
    if (outer_job_phase(&collector->outer) >= JOB_RELEASED) break;
  return verdict;
}

static FILE *open_text(const Options *options) {
  if (options->within) return stderr;                             // only if the outer job is lost
  if (logs_per_process(options)) return log_open("/dev/null", 0); // the supervisors write those
  if (options->log_file) return log_open(file_name_expand(options->log_file, 0, 0), INT64_MAX);
  FILE *given = options->log_fd >= 0 ? fdopen(options->log_fd, "w") : NULL; // a launcher need not pass it on
  return given ?: stderr;
}

static void publish(Collector *collector, int state_file, JobState state) {
  state.has_front = collector->roster.has_front;
  state.collector = collector->network.own;
  state.has_tried_network = collector->network.was_tried;
  if (!state_is_news(state, collector->published)) return;
  sources_send_state(&collector->sources, state);
  if (state_publish(state_file, state)) collector->published = state;
}

static void admit_nodes(Collector *collector) {
  for (int connection; (connection = network_accept(&collector->network)) >= 0;) {
    sources_add_connection(&collector->sources, connection);
    network_send(connection, &collector->published, sizeof collector->published);
  }
}

static void become_relay(Collector *collector, int state_file) {
  char *suffix = xasprintf(RANK_SUFFIX, collector->drafted_rank);
  if (collector->drafted_rank)
    files_remove(collector->options, &collector->merger->report, collector->placement->rank, suffix);
  free(suffix);
  relay_over_network(collector->dir, state_file, collector->network.uplink, collector->ranks);
}

static void collect(Collector *collector, int state_file) {
  int doorbell = doorbell_open(collector->dir);
  publish(collector, state_file, (JobState){.phase = JOB_RUNNING});
  // Until rank 0 is heard of, the plain names may be another node's.
  if (!collector->placement->many_nodes || collector->placement->rank <= 0) write_draft(collector);
  collector->draft_at_ms = 0;
  for (int wait_ms = 0;; doorbell_wait(doorbell, wait_ms)) {
    admit_nodes(collector);
    bool grew = merge_sources(collector);
    if (collector->network.uplink >= 0) {
      become_relay(collector, state_file);
      return;
    }
    if (collector->options->spawn && outer_job_phase(&collector->outer) >= JOB_STOPPING)
      roster_peer_ended(&collector->roster, (OutcomeEntry){ENDED_STOPPED, .strands = true}, steady_ms());
    JobState state = roster_state(&collector->roster, steady_ms());
    if (state.phase == JOB_REPORTED && !grew) break;
    wait_ms = state.phase == JOB_REPORTED ? 0 : TICK_MS; // a journal may have appeared while the others were read
    questions_serve(&collector->questions, collector->dir, collector->options, &collector->merger->report,
                    &collector->roster);
    state.status_round = collector->questions.round;
    if (state.phase != JOB_REPORTED) publish(collector, state_file, state);
    show_news(collector);
    if (collector->dir->shared) pause_ms(shared_pause_ms(collector->ranks));
  }
  publish(collector, state_file, end_job(collector));
  heartbeat_stop();
  outer_job_close(&collector->outer);
  for (int64_t limit = steady_ms() + LEAVE_LIMIT_MS; steady_ms() < limit; doorbell_wait(doorbell, TICK_MS)) {
    read_sources(collector);
    if (!sources_any_alive(&collector->sources)) break;
  }
  close(doorbell);
}

pid_t collector_start(const Options *options, const Placement *placement, const RunDir *dir, int state_file,
                      int not_inherited) {
  Merger *merger =
      merger_new(options, symbols_new()); // here, so that the report names the process that the user started
  OuterJob outer = outer_job_join(options->within, options->spawn); // before any rank can start
  pid_t pid = fork();
  if (pid) {
    outer_job_close(&outer);
    close(state_file);
    return pid;
  }
  setsid();
  close(STDIN_FILENO);
  close(not_inherited);
  if (dir->shared) heartbeat_add(state_file);
  if (outer.dir.shared) heartbeat_add(outer.journal);
  Collector collector = {.options = options,
                         .placement = placement,
                         .dir = dir,
                         .sources = sources_in(dir),
                         .roster = {.last_join_ms = steady_ms(),
                                    .has_front = placement->rank == NO_RANK,
                                    .size_is_unknown = placement->size_is_unknown},
                         .outer = outer,
                         .ranks = 1,
                         .network = network_new(),
                         .merger = merger,
                         .log = text_open(open_text(options), options)};
  collector.analyses = (Analyses){options, merger->report.symbols, add_own_entry, .collector = &collector};
  collect(&collector, state_file);
  run_dir_remove(dir);
  _exit(0);
}
