#include "supervisor/job/member.h"
#include "supervisor/base/system.h"
#include "supervisor/job/collector.h"
#include "supervisor/job/files.h"
#include "supervisor/job/relay.h"
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

enum { JOIN_ATTEMPTS = 500, JOIN_RETRY_MS = 10, LONGEST_POLL_MS = 50, COLLECTOR_LIMIT_MS = 6000 };

typedef struct {
  Member *member;
  const Options *options;
  const Placement *placement;
  uint64_t job;
  int node_state; // the state file of the node's directory, while the relay has yet to start; else -1
} Joining;

static bool takes_members(const RunDir *dir) {
  JobState state = state_read(dir);
  return state.phase < JOB_REPORTED && !state.closing;
}

static bool open_journal(Member *member) {
  member->journal = journal_create(&member->dir);
  member->doorbell = doorbell_open(&member->dir);
  return member->journal >= 0;
}

// Opens `dir` in `parent`, and has `start` called if nobody serves it yet. The same ranks may run one ranksan after
// another, so the directory may be that of a job which is just ending.
static bool enter(Joining *joining, RunDir *dir, const char *parent, uint64_t name, const char *suffix,
                  bool (*start)(Joining *, int state_file)) {
  if (!parent || *parent != '/') return false;
  for (int attempt = 0, failures = 0; attempt < JOIN_ATTEMPTS && failures < 2; attempt++) {
    char *path = xasprintf("%s/" RUN_DIR_PREFIX "%016" PRIx64 "%s", parent, geteuid(), name, suffix);
    bool opened = run_dir_open(dir, path, true);
    free(path);
    int state_file = opened ? run_dir_claim(dir) : COLLECTOR_FAILED;
    if (state_file >= 0 ? start(joining, state_file) : state_file == COLLECTOR_EXISTS && takes_members(dir))
      return true;
    name += state_file == COLLECTOR_IS_STALE;
    failures = state_file >= 0 ? 2 : state_file == COLLECTOR_FAILED ? failures + 1 : 0;
    if (failures == 2 && opened) run_dir_remove(dir);
    run_dir_close(dir);
    if (opened) pause_ms(JOIN_RETRY_MS);
  }
  return false;
}

static bool start_collector(Joining *joining, int state_file) {
  Member *member = joining->member;
  member->collector =
      collector_start(joining->options, joining->placement, &member->job, state_file, joining->node_state);
  return member->collector > 0;
}

// Nodes are more likely to share the working directory than the temporary one. Returns why there is no place, or NULL.
static const char *enter_job(Joining *joining, bool shared) {
  const char *named = joining->options->run_dir;
  const char *parents[] = {named, shared ? getpwd() : NULL, getenv("TMPDIR"), "/tmp", "/dev/shm"};
  for (size_t i = 0; i < (named ? 1 : COUNT_OF(parents)); i++)
    if (enter(joining, &joining->member->job, parents[i], joining->job, shared ? SHARED_SUFFIX : "", start_collector))
      return NULL;
  return named ? xasprintf("cannot make a private run directory%s in %s", shared ? "" : " with file locks", named)
               : "cannot make a run directory in TMPDIR, /tmp or /dev/shm; name a place with --run-dir";
}

// Only the first supervisor of a node goes to the shared file system.
static bool start_relay(Joining *joining, int state_file) {
  Member *member = joining->member;
  joining->node_state = state_file;
  const char *problem = member->job.path ? NULL : enter_job(joining, true);
  int journal = problem ? -1 : journal_create(&member->job);
  if (journal < 0 || !run_dir_link(&member->dir, &member->job)) {
    run_dir_remove(&member->dir);
    refuse("%s", problem ?: xasprintf("cannot write in %s", member->job.path));
  }
  member->relay = relay_start(&member->dir, state_file, &member->job, journal, joining->placement->ranks);
  return member->relay > 0;
}

static bool join_relay(Member *member) {
  char *job = NULL;
  while (takes_members(&member->dir) && !(job = run_dir_linked(&member->dir))) pause_ms(JOIN_RETRY_MS);
  bool joined = job && open_journal(member) && takes_members(&member->dir);
  if (joined && !member->job.path) member->job = (RunDir){xstrdup(job), -1, true};
  if (job && !joined) close(member->journal), close(member->doorbell);
  if (!joined) run_dir_close(&member->dir);
  free(job);
  return joined;
}

static void enter_node(Joining *joining) {
  Member *member = joining->member;
  const char *parents[] = {getenv("TMPDIR"), "/tmp", "/dev/shm", joining->options->run_dir};
  uint64_t node = hash_number(joining->job, placement_node(joining->placement));
  for (size_t i = 0; i < COUNT_OF(parents); i++)
    for (int attempt = 0; attempt < JOIN_ATTEMPTS && enter(joining, &member->dir, parents[i], node, "", start_relay);
         attempt++)
      if (join_relay(member)) return;
  refuse("cannot make a run directory in TMPDIR, /tmp or /dev/shm");
}

static void find_directory(Member *member, const Options *options, const Placement *placement) {
  bool has_peers = (placement->ranks > 1 || placement->size_is_unknown) && placement->job;
  Joining joining = {member, options, placement, has_peers ? placement->job : random_number(), -1};
  member->behind_front = options->join && run_dir_open(&member->job, options->join, false);
  if (member->behind_front) joining.job = hash_text(0, options->join);
  if (member->behind_front ? member->job.shared : placement->many_nodes) {
    enter_node(&joining);
    return;
  }
  const char *problem = member->behind_front ? NULL : enter_job(&joining, false);
  if (problem) refuse("%s", problem);
  member->dir = member->job;
  open_journal(member);
}

void member_join(Member *member, const Options *options, const Placement *placement, Symbols *symbols) {
  OwnLogs logs = {.options = options, .symbols = symbols, .ranks = placement->ranks};
  *member = (Member){.rank = placement->rank, .process_logs = logs, .emergency_log = logs};
  if (logs_per_process(options) && member->rank != NO_RANK) member->process_logs.pattern = options->log_file;
  find_directory(member, options, placement);
  member->backlog = open_memstream(&member->backlog_bytes, &member->backlog_size);
  JoinedEntry joined = {placement->launched ? placement->ranks : 0};
  member_send(member, (Entry){ENTRY_JOINED, sizeof joined, getpid(), member->rank}, &joined);
}

static void cut_off(Member *member, const char *why) {
  member->cut_off = true;
  size_t offset = 0;
  for (const Entry *entry; (entry = entry_next(member->backlog_bytes, member->backlog_size, &offset));)
    own_logs_add(&member->emergency_log, entry);
  member_send_text(member, RECORD_INCOMPLETE, getpid(), why);
}

void member_send(Member *member, Entry header, const void *body) {
  // After MPI_Abort the program runs on for a moment, when the report is already closed.
  if (member->has_left) return;
  size_t start = member->backlog_size, span = entry_span(header.size);
  entry_write(member->backlog, header, body);
  fflush(member->backlog);
  const Entry *entry = (const Entry *)(member->backlog_bytes + start);
  if (member->process_logs.pattern) own_logs_add(&member->process_logs, entry);
  if (member->cut_off) {
    own_logs_add(&member->emergency_log, entry);
  } else if (write(member->journal, entry, span) != (ssize_t)span) {
    cut_off(member, "the run directory cannot be written, so these findings are not merged; is its disk full?");
  } else if (header.type != RECORD_MODULE) {
    doorbell_ring(member->doorbell);
  }
}

void member_send_text(Member *member, uint32_t type, int pid, const char *text) {
  member_send(member, (Entry){type, strlen(text) + 1, pid, member->rank}, text);
}

typedef struct {
  RunDir dir;
  Symbols *symbols;
} Learning;

static void learn_from_journal(void *context, const char *name) {
  const Learning *learning = context;
  char *bytes = NULL;
  JournalFacts facts;
  size_t size = journal_read(&learning->dir, name, 0, &bytes, 0, &facts), offset = 0;
  Record record;
  for (const Entry *entry; (entry = entry_next(bytes, size, &offset));)
    if (entry->type == RECORD_MODULE && record_decode(&record, entry->type, entry_body(entry), entry->size))
      symbols_add_module(learning->symbols, record.module.key, record.texts[0], record.module.role);
  free(bytes);
}

void member_learn_modules(Member *member) {
  if (!member->process_logs.pattern && !member->cut_off) return;
  Learning learning = {member->dir, member->process_logs.symbols};
  journals_visit(&learning.dir, learn_from_journal, &learning);
  if (!member->job.shared || !run_dir_open(&learning.dir, member->job.path, false)) return;
  journals_visit(&learning.dir, learn_from_journal, &learning);
  run_dir_close(&learning.dir);
}

void member_settle(Member *member, int pid, OutcomeEntry outcome) {
  Entry entry = {ENTRY_OUTCOME, 0, pid, member->rank};
  if (member->process_logs.pattern && !member->only_wraps) // a clean process gets a log too
    own_logs_add(&member->process_logs, &entry);
  if (!own_logs_finish(&member->process_logs)) outcome.ending = ENDED_IN_FAILURE;
  member->process_logs.pattern = NULL;
  entry.size = sizeof outcome;
  member_send(member, entry, &outcome);
}

JobState member_state(Member *member) {
  JobState state = state_read(&member->dir);
  if (state.phase == JOB_ORPHANED && !member->cut_off) {
    cut_off(member, "the ranksan process that merges the report is gone");
    run_dir_remove(&member->dir);
  }
  return member->cut_off ? (JobState){.phase = JOB_ORPHANED, .status = EXIT_TOOL_FAILURE} : state;
}

JobState member_await(Member *member, JobPhase phase) {
  for (int64_t start = steady_ms();;) {
    JobState state = member_state(member);
    if (state.phase >= phase) return state;
    int64_t pause = 1 + (steady_ms() - start) / 8;
    pause_ms(pause < LONGEST_POLL_MS ? pause : LONGEST_POLL_MS);
  }
}

CollectorAddress member_ask_collector(Member *member, const CollectorRecord *question) {
  bool needs_network = question->step != COLLECTOR_IDENTIFY;
  if (needs_network) member_send(member, (Entry){RECORD_COLLECTOR, sizeof *question, getpid(), member->rank}, question);
  for (int64_t limit = steady_ms() + COLLECTOR_LIMIT_MS;; pause_ms(JOIN_RETRY_MS)) {
    JobState state = member_state(member);
    member->behind_front |= state.by_network && state.has_front;
    if (state.phase != JOB_RUNNING || steady_ms() > limit ||
        (needs_network ? state.has_tried_network : state.collector.id != 0))
      return state.collector;
  }
}

void member_leave(Member *member) {
  own_logs_finish(&member->emergency_log);
  member->has_left = true;
  close(member->journal);
  doorbell_ring(member->doorbell);
  close(member->doorbell);
  if (member->relay > 0) waitpid(member->relay, NULL, 0);
  if (member->collector > 0) waitpid(member->collector, NULL, 0);
  member->journal = member->doorbell = member->collector = member->relay = -1;
}
