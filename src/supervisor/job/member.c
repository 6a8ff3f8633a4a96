#include "supervisor/job/member.h"
#include "supervisor/base/system.h"
#include "supervisor/job/collector.h"
#include "supervisor/job/files.h"
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

enum { JOIN_ATTEMPTS = 500, JOIN_RETRY_MS = 10, LONGEST_POLL_MS = 50 };

static bool open_journal(Member *member) {
  member->journal = journal_create(&member->dir);
  member->doorbell = doorbell_open(&member->dir);
  return member->journal >= 0;
}

// The same ranks may run one ranksan after another, so the directory may be that of a job which is just ending.
static bool join_at(Member *member, const char *path, const Options *options, const Placement *placement) {
  for (int attempt = 0; attempt < JOIN_ATTEMPTS && run_dir_open(&member->dir, path, true); attempt++) {
    int state_file = run_dir_claim(&member->dir);
    if (state_file >= 0) member->collector = collector_start(options, placement, &member->dir, state_file);
    bool failed = member->collector < 0 || (state_file == COLLECTOR_FAILED && attempt);
    if (!failed && state_read(&member->dir).phase < JOB_REPORTED && state_file != COLLECTOR_FAILED)
      return open_journal(member);
    if (failed) run_dir_remove(&member->dir);
    run_dir_close(&member->dir);
    member->collector = 0;
    if (failed) break;
    pause_ms(JOIN_RETRY_MS);
  }
  return false;
}

static void find_directory(Member *member, const Options *options, const Placement *placement) {
  if (options->join && run_dir_open(&member->dir, options->join, false)) {
    member->behind_front = true;
    open_journal(member);
    return;
  }
  // Nodes are more likely to share the working directory than the temporary one.
  const char *parents[] = {options->run_dir, placement->many_nodes ? getpwd() : NULL, getenv("TMPDIR"), "/tmp",
                           "/dev/shm"};
  uint64_t job = placement->ranks > 1 && placement->job ? placement->job : random_number();
  for (size_t i = 0; i < COUNT_OF(parents); i++) {
    if (!parents[i] || *parents[i] != '/') continue;
    char *path = xasprintf("%s/.ranksan-%u-%016" PRIx64, parents[i], geteuid(), job);
    bool joined = join_at(member, path, options, placement);
    free(path);
    if (joined) return;
    if (i == 0) refuse("cannot make a private run directory with file locks in %s", options->run_dir);
  }
  refuse("cannot make a run directory in TMPDIR, /tmp or /dev/shm; name a place with --run-dir");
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
  size_t start = member->backlog_size, span = entry_span(header.size);
  fwrite(&header, sizeof header, 1, member->backlog);
  fwrite(body, 1, header.size, member->backlog);
  fwrite(&(uint64_t){0}, 1, span - sizeof header - header.size, member->backlog);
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

static void learn_from_journal(void *context, const char *name) {
  Member *member = context;
  char *bytes = NULL;
  bool alive;
  size_t size = journal_read(&member->dir, name, 0, &bytes, 0, &alive), offset = 0;
  Record record;
  for (const Entry *entry; (entry = entry_next(bytes, size, &offset));)
    if (entry->type == RECORD_MODULE && record_decode(&record, entry->type, entry_body(entry), entry->size))
      symbols_add_module(member->process_logs.symbols, record.module.key, record.texts[0], record.module.role);
  free(bytes);
}

void member_learn_modules(Member *member) {
  if (member->process_logs.pattern || member->cut_off) journals_visit(&member->dir, learn_from_journal, member);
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

void member_leave(Member *member) {
  own_logs_finish(&member->emergency_log);
  close(member->journal);
  doorbell_ring(member->doorbell);
  close(member->doorbell);
  if (member->collector > 0) waitpid(member->collector, NULL, 0);
  member->journal = member->doorbell = member->collector = -1;
}
