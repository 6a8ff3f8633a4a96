#include "supervisor/job/front.h"
#include "supervisor/base/system.h"
#include "supervisor/job/member.h"
#include "supervisor/job/outer_job.h"
#include "supervisor/launch/child.h"
#include "supervisor/launch/installation.h"
#include "supervisor/launch/launcher.h"
#include "supervisor/launch/mpiexec.h"
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum { TICK_MS = 250, TERMINATE_AFTER_MS = 3000, KILL_AFTER_MS = 8000 };

static char **arguments_for(const Options *options, const LauncherCommand *command, const Member *member) {
  Words checker = {0};
  words_add(&checker, own_executable());
  words_add(&checker, concat("--join=", member->job.path, NULL));
  words_add_all(&checker, options->for_ranks.items);
  return launcher_arguments(command, &checker);
}

// Once the job has ended, a launcher may still wait for ranks that the collector cannot reach.
static void await_launcher(Child *launcher, Member *member) {
  int64_t released_ms = 0;
  bool terminated = false;
  while (!launcher->ended) {
    poll(&(struct pollfd){launcher->signals, POLLIN, 0}, 1, TICK_MS);
    child_take_signals(launcher, false);
    JobState job = member_state(member);
    if (launcher->ended || job.phase != JOB_RELEASED || !job.partial) continue;
    if (!released_ms) released_ms = steady_ms();
    int64_t waited = steady_ms() - released_ms;
    if (waited > KILL_AFTER_MS) kill(launcher->pid, SIGKILL);
    else if (waited > TERMINATE_AFTER_MS && !terminated) terminated = !kill(launcher->pid, SIGTERM);
  }
}

// The script that starts the launcher must go on as it does natively.
static _Noreturn void run_unchecked(const Options *options, const LauncherCommand *command) {
  if (!command->starts_nothing) {
    OuterJob outer = outer_job_join(options->within, false);
    char *why =
        xasprintf("the job that %s started ran unchecked: %s", lbasename(options->command[0]), command->problem);
    outer_job_pass_text(&outer, RECORD_FAILURE, why, NO_RANK);
    outer_job_settle(&outer, (OutcomeEntry){.ending = ENDED_BY_EXIT});
    if (!outer.reached) complain("%s", why);
  }
  execvp(options->command[0], options->command);
  refuse("cannot run %s: %s", options->command[0], strerror(errno));
}

int front_run(const Options *options) {
  LauncherCommand command = launcher_command(options);
  if (command.problem && options->within) run_unchecked(options, &command);
  if (command.problem) refuse("%s", command.problem);
  Options checked = *options;
  checked.command = command.words.items + command.programs[0];
  Member member;
  signals_hold();
  member_join(&member, &checked, &(Placement){.rank = NO_RANK, .many_nodes = command.many_nodes}, symbols_new());

  Child launcher;
  char **arguments = arguments_for(options, &command, &member);
  mpiexec_allow_early_exit();
  int error = child_start(&launcher, arguments[0], arguments, SIGTERM);
  OutcomeEntry outcome = {.ending = ENDED_IN_FAILURE};
  if (error) {
    member_send_text(&member, RECORD_FAILURE, getpid(), xasprintf("cannot run %s: %s", arguments[0], strerror(error)));
  } else {
    await_launcher(&launcher, &member);
    outcome.ending = launcher.interrupted ? ENDED_INTERRUPTED : ENDED_BY_EXIT;
    outcome.status = launcher.interrupted ? SIGNALLED_STATUS + launcher.interrupted : launcher.status;
  }
  member_settle(&member, getpid(), outcome);
  int status = member_await(&member, JOB_REPORTED).status;
  member_leave(&member);
  if (launcher.interrupted == SIGINT && status == outcome.status) die_of(SIGINT); // so that a shell's loop ends too
  return status;
}
