#include "supervisor/job/status.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/base/words.h"
#include "supervisor/formats/status_text.h"
#include "supervisor/job/heartbeat.h"
#include "supervisor/report/ranks.h"
#include <dirent.h>
#include <unistd.h>

enum { RANKS_LIMIT_MS = 4000, COLLECTOR_LIMIT_MS = 20000, PAUSE_MS = 20, EXIT_NO_JOB = 1 };

// ---- Answering ----

void questions_serve(Questions *questions, const RunDir *dir, const Options *options, const Report *report,
                     const Roster *roster) {
  Snapshot *snapshot = &questions->snapshot;
  if (!snapshot->round) {
    uint32_t asked = questions_asked(dir);
    if (asked <= questions->round) return;
    snapshot->round = questions->round = asked;
    questions->due_ms = steady_ms() + RANKS_LIMIT_MS + 4LL * shared_pause_ms(report->ranks);
  }
  RankSet ended = {0};
  bool is_whole = true;
  for (const Seat *seat = roster->seats; seat < roster->seats + roster->count; seat++) {
    if (seat->rank >= 0 && seat->settled) ranks_add(&ended, seat->rank);
    is_whole &= seat->rank < 0 || seat->settled || ranks_hold(&snapshot->answered, seat->rank);
  }
  FILE *out = is_whole || steady_ms() >= questions->due_ms ? answer_begin(dir, snapshot->round) : NULL;
  if (out) {
    snapshot_sort(snapshot);
    status_write(out, options, report, snapshot, &ended);
    answer_end(dir, out);
  }
  if (out || steady_ms() >= questions->due_ms) snapshot_clear(snapshot);
  free(ended.runs);
}

// ---- Asking ----

typedef struct {
  RunDir dir;
  uint32_t round;
} Job;

typedef struct {
  Job *jobs;
  size_t count;
  Map seen; // by the directory's name, which is unique
  bool any_elsewhere;
} Search;

static bool is_running(const RunDir *dir) {
  return state_read(dir).phase < JOB_REPORTED &&
         (!dir->shared || epoch_ms() - state_stamp(dir) < 10LL * SILENCE_LIMIT_MS);
}

// A node's own directory leads to that of its job.
static void ask_job(Search *search, const char *path) {
  RunDir dir;
  if (!set_add(search->seen, hash_text(0, lbasename(path))) || !run_dir_open(&dir, path, false)) return;
  char *linked = run_dir_linked(&dir);
  bool is_here = !linked && is_running(&dir);
  if (is_here && state_read(&dir).by_network) search->any_elsewhere = true, is_here = false;
  uint32_t round = is_here ? question_ask(&dir) : 0;
  if (round) APPEND(search->jobs, search->count, (Job){dir, round});
  else run_dir_close(&dir);
  if (linked) ask_job(search, linked);
  free(linked);
}

static void ask_jobs_in(Search *search, const char *parent) {
  DIR *listing = parent ? opendir(parent) : NULL;
  if (!listing) return;
  char *prefix = xasprintf(RUN_DIR_PREFIX, geteuid());
  for (const struct dirent *entry; (entry = readdir(listing));) {
    char *path = concat(parent, "/", entry->d_name, NULL);
    if (starts_with(entry->d_name, prefix)) ask_job(search, path);
    free(path);
  }
  free(prefix);
  closedir(listing);
}

// Returns whether the job was still there.
static bool show_answer(const Job *job, int64_t limit_ms, bool is_first) {
  FILE *answer;
  while (!(answer = answer_open(&job->dir, job->round)) && steady_ms() < limit_ms && is_running(&job->dir))
    pause_ms(PAUSE_MS);
  if (!answer && !is_running(&job->dir)) return false;
  if (!is_first) putchar('\n');
  if (!answer) complain("the job of %s does not answer; is it suspended, or was its node lost?", job->dir.path);
  for (int byte; answer && (byte = getc(answer)) != EOF;) putchar(byte);
  if (answer) fclose(answer);
  return true;
}

int status_show(const Options *options) {
  if (*options->command) refuse("--status takes no program; it shows the jobs that are running already");
  const char *parents[] = {options->run_dir, getenv("TMPDIR"), "/tmp", "/dev/shm", "."};
  Search search = {.seen = map_new(NULL)};
  for (size_t i = 0; i < (options->run_dir ? 1 : COUNT_OF(parents)); i++) ask_jobs_in(&search, parents[i]);
  int64_t limit_ms = steady_ms() + COLLECTOR_LIMIT_MS;
  size_t shown = 0;
  for (size_t i = 0; i < search.count; i++) shown += show_answer(&search.jobs[i], limit_ms, !shown);
  if (!shown && search.any_elsewhere)
    complain("a job of yours shares no run directory with rank 0; ask on that rank's node");
  else if (!shown)
    complain("no job of yours is running %s",
             options->run_dir ? "with that --run-dir"
                              : "here; for one on other nodes ask in its working directory, or give its --run-dir");
  free(search.jobs);
  return fflush(stdout) ? EXIT_TOOL_FAILURE : shown ? 0 : EXIT_NO_JOB;
}
