#include "supervisor/rank/rank.h"
#include "supervisor/base/system.h"
#include "supervisor/job/files.h"
#include "supervisor/launch/child.h"
#include "supervisor/launch/mpiexec.h"
#include "supervisor/launch/program.h"
#include "supervisor/rank/children.h"
#include "supervisor/rank/inspection.h"
#include "supervisor/rank/scheduled_rank.h"
#include "supervisor/rank/server.h"
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

enum {
  TICK_MS = 100,
  CHILDREN_GRACE_MS = 500, // for processes that the program leaves behind
  CHILDREN_TICK_MS = 10,
  DYING_LIMIT_MS = 5000,
  LINGER_MS = 1000,
};

typedef struct {
  Member member;
  Intake intake;
  Server server;
  Child program;
  OutputCapture output;
  uint32_t status_round; // the last that it has answered
  bool stopped;          // by us, since the job ended elsewhere
} Rank;

// Returns NULL, or why the program could not be started.
static char *start_program(Rank *rank, const char *path, const char *preload) {
  const Options *options = rank->intake.options;
  char *problem = logs_per_process(options) ? file_problem(options->log_file, rank->member.rank) : NULL;
  if (problem) return problem;
  const char *socket_name = server_open(&rank->server);
  if (!socket_name) return xasprintf("cannot open a socket: %s", strerror(errno));
  setenv(SOCKET_VARIABLE, socket_name, true);
  setenv("LD_PRELOAD", preload, true);
  mpiexec_spare_address_space();
  rank->output = capture_begin(options);
  int error = child_start(&rank->program, path, options->command, SIGKILL);
  capture_started(&rank->output, rank->program.signals);
  if (error) return xasprintf("cannot run %s: %s", path, strerror(error));
  rank->intake.processes.main_pid = rank->program.pid;
  allow_most_files(); // one for each process that the program forks
  return NULL;
}

static bool serve(Rank *rank, int timeout_ms) {
  bool served = server_serve(&rank->server, &rank->intake, rank->output.ready, timeout_ms);
  capture_pass_on(&rank->output, &rank->intake);
  if (!served || rank->server.watched->revents) child_take_signals(&rank->program, rank->intake.placement->launched);
  return served;
}

static void await_program(Rank *rank) {
  for (int64_t limit = steady_ms() + DYING_LIMIT_MS; !rank->program.ended && steady_ms() < limit;) serve(rank, TICK_MS);
}

static void kill_program(Rank *rank) {
  if (!rank->program.ended) kill(rank->program.pid, SIGKILL);
  server_kill_peers(&rank->server);
  while (!rank->program.ended) serve(rank, TICK_MS);
}

// A launcher that is interrupted twice exits without a word to the ranks, which should still say where they were.
static void stop_program(Rank *rank, int interrupt) {
  if (interrupt && !rank->program.interrupted) {
    rank->program.interrupted = interrupt;
    kill(rank->program.pid, interrupt);
  }
  if (interrupt) await_program(rank);
  if (rank->program.ended) return;
  kill_program(rank);
  rank->stopped = rank->program.killed_by == SIGKILL;
}

static void serve_for(void *rank, int milliseconds) {
  for (int64_t limit = steady_ms() + milliseconds; steady_ms() < limit;) serve(rank, milliseconds);
}

// Until the program has ended, or has ended the job.
static void supervise(Rank *rank) {
  for (int64_t looked_ms = steady_ms(); !rank->program.ended && !rank->intake.job_ended;) {
    serve(rank, TICK_MS);
    if (rank->program.ended || steady_ms() - looked_ms < TICK_MS) continue;
    looked_ms = steady_ms();
    intake_pass_time(&rank->intake, TICK_MS); // not by the clock, which runs on while a job is suspended
    JobState job = member_state(&rank->member);
    if (job.phase == JOB_STOPPING || job.phase == JOB_RELEASED) stop_program(rank, job.interrupt);
    else if (job.status_round > rank->status_round)
      inspect_rank(&rank->intake, rank->status_round = job.status_round, serve_for, rank);
  }
}

// Takes the records that are still on their way, and those of children that are about to end.
static void serve_children(Rank *rank, int64_t patience_ms) {
  const Processes *processes = &rank->intake.processes;
  for (int64_t start = steady_ms();;) {
    bool awaited = server_connections(&rank->server) || processes->images_expected || children_signal(processes, 0);
    bool served = serve(rank, awaited ? CHILDREN_TICK_MS : 0);
    if (!served && !awaited) return;
    if (steady_ms() - start > (served ? DYING_LIMIT_MS + patience_ms : patience_ms)) return;
  }
}

// A shell that is told to end does not tell its children, and they should still say where they were.
static void drain(Rank *rank) {
  Intake *intake = &rank->intake;
  serve_children(rank, CHILDREN_GRACE_MS);
  int interrupt = rank->program.interrupted ?: rank->stopped ? SIGTERM : 0;
  if (interrupt && children_signal(&intake->processes, interrupt)) serve_children(rank, DYING_LIMIT_MS);
  if (!children_signal(&intake->processes, 0)) return;
  const Process *main = processes_find(&intake->processes, rank->program.pid);
  if (intake->processes.mpi_started && !intake->mpi_finalized)
    intake_failure(intake, "ended before MPI was finalized, and left a child process running unchecked");
  else if (main && !processes_is_reported(&intake->processes, main))
    intake_failure(intake, "ended and left the program running, which is checked no further; wait for it");
  else intake_gap(intake, "left a child process running, which is checked no further");
}

static OutcomeEntry cut_short(Rank *rank, Ending ending, int status, const char *why) {
  if (why) intake_gap(&rank->intake, why);
  bool strands = !rank->intake.mpi_finalized || ending == ENDED_BY_FAULT || ending == ENDED_BY_ABORT;
  return (OutcomeEntry){ending, status, strands && ending != ENDED_STOPPED};
}

static OutcomeEntry outcome_of_exit(Rank *rank, const Process *main) {
  Intake *intake = &rank->intake;
  int status = rank->program.status;
  bool is_front = main->image.role == PROCESS_FRONT;
  if (main->image.role == PROCESS_UNCHECKED || (main->has_end && main->end.reason == END_EXEC))
    return cut_short(rank, ENDED_IN_FAILURE, 0,
                     xasprintf("became a program that cannot be checked, which exited with status %d", status));
  if (!main->has_end && !is_front) intake_gap(intake, "exited before the final checks");
  remark_on_wrapper(intake, main);
  if (remark_on_children(intake) && (!status || status == EXIT_FINDINGS))
    return cut_short(rank, ENDED_BY_FAULT, 0, NULL);
  return (OutcomeEntry){ENDED_BY_EXIT, status, !intake->mpi_finalized && (intake->processes.mpi_started || status)};
}

static OutcomeEntry outcome_of(Rank *rank) {
  const Intake *intake = &rank->intake;
  const Child *program = &rank->program;
  const Process *main = processes_find(&intake->processes, program->pid);
  int signal_number = program->killed_by, code = intake->job_end.status;
  if (intake->failed) return cut_short(rank, ENDED_IN_FAILURE, 0, NULL);
  if (intake->job_ended && intake->job_end.reason == END_JOB_ABORT)
    return cut_short(rank, ENDED_BY_ABORT, code & 0xff ?: code != 0, xasprintf("called MPI_Abort with code %d", code));
  if (intake->job_ended) return cut_short(rank, ENDED_BY_FAULT, 0, "could not go on after a fatal fault");
  if (intake->told_to_exit)
    return cut_short(rank, ENDED_BY_FAULT, 0, "ended at its first finding, as --on-error=exit asks");
  if (rank->stopped) return cut_short(rank, ENDED_STOPPED, 0, "stopped because the job ended");
  if (signal_number) {
    bool interrupted = program->interrupted || signal_number == SIGINT;
    char *why = xasprintf("%s by signal %d (%s)", interrupted ? "interrupted" : "killed", signal_number,
                          strsignal(signal_number));
    return cut_short(rank, interrupted ? ENDED_INTERRUPTED : ENDED_BY_SIGNAL, program->status, why);
  }
  if (!main)
    return cut_short(rank, ENDED_IN_FAILURE, 0,
                     xasprintf("exited with status %d before ranksan was loaded into it", program->status));
  return outcome_of_exit(rank, main);
}

// MPI_Abort goes through, so that the library flushes, prints and tells the launcher what it does natively.
static void end_program(Rank *rank, OutcomeEntry outcome) {
  if (outcome.ending == ENDED_BY_ABORT) {
    server_release(&rank->server);
    await_program(rank);
  }
  if (!rank->program.ended) kill_program(rank);
}

// The front gives the job's status, and a launcher that sees only zeros neither kills nor complains.
static int leave_to_front(Rank *rank, OutcomeEntry outcome) {
  bool orderly = !outcome.strands && outcome.ending != ENDED_STOPPED;
  if (!orderly) member_await(&rank->member, JOB_RELEASED);
  bool orphaned = member_state(&rank->member).phase == JOB_ORPHANED;
  member_leave(&rank->member);
  end_program(rank, outcome);
  if (orphaned) {
    pause_ms(LINGER_MS); // for the other ranks to print what they found
    return EXIT_TOOL_FAILURE;
  }
  if (!orderly && outcome.ending != ENDED_BY_ABORT) mpiexec_take_leave();
  return 0;
}

// A launcher kills the other ranks as soon as one exits with a status that is not 0, so none leaves before the report.
static int leave_to_launcher(Rank *rank, OutcomeEntry outcome) {
  JobState job = member_await(&rank->member, JOB_REPORTED);
  member_leave(&rank->member);
  end_program(rank, outcome);
  bool defers = job.status_from_program && outcome.ending != ENDED_STOPPED;
  int status = outcome.status ?: defers ? 0 : job.status;
  // The rank that ended the job should be the one that the launcher blames, and other nodes need time to report.
  if (outcome.ending == ENDED_STOPPED || (status && job.partial && !outcome.strands)) pause_ms(LINGER_MS);
  // Hydra exits with 0 when its ranks die of a signal that it passed on.
  if (outcome.ending == ENDED_BY_SIGNAL || (outcome.ending == ENDED_INTERRUPTED && !rank->intake.placement->launched))
    die_of(rank->program.killed_by);
  return status;
}

// A limit on the size of files holds for those in memory too.
static void share_answers(Rank *rank) {
  const Placement *placement = rank->intake.placement;
  struct rlimit size;
  if (placement->ranks < 2 || getrlimit(RLIMIT_FSIZE, &size) || size.rlim_cur != RLIM_INFINITY) return;
  int file = node_file_open(&rank->member.dir, hash_number(placement->job, placement_node(placement)));
  if (file >= 0) symbols_share_answers(rank->intake.symbols, file);
}

int rank_run(const Options *options, const Placement *placement, const Suppressions *suppressions,
             const char *preload) {
  Program program = {.path = program_find(options->command[0], NULL, true) ?: options->command[0]};
  const char *problem = options->join || options->spawn
                            ? NULL
                            : program_inspect(&program, options->command[0], NULL, placement->launched);
  if (problem) refuse("%s", problem);

  Rank rank = {.output = {.pipe = -1, .ready = -1},
               .intake = {.options = options,
                          .placement = placement,
                          .suppressions = suppressions,
                          .symbols = symbols_new(),
                          .member = &rank.member}};
  signals_hold();
  member_join(&rank.member, options, placement, rank.intake.symbols);
  share_answers(&rank);
  intake_start(&rank.intake);
  OutcomeEntry outcome;
  if ((problem = start_program(&rank, program.path, preload))) {
    rank.program.ended = true;
    outcome = cut_short(&rank, ENDED_IN_FAILURE, 0, problem);
  } else {
    supervise(&rank);
    if (rank.program.ended) drain(&rank);
    outcome = outcome_of(&rank);
  }
  capture_pass_on(&rank.output, &rank.intake);
  intake_flush(&rank.intake);
  rank.member.only_wraps = rank.intake.processes.inner_jobs;
  member_settle(&rank.member, rank.intake.processes.main_pid, outcome);
  return rank.member.behind_front ? leave_to_front(&rank, outcome) : leave_to_launcher(&rank, outcome);
}
