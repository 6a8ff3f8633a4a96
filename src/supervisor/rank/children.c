#include "supervisor/rank/children.h"
#include "supervisor/launch/launcher.h"
#include <signal.h>

static bool is_left_behind(const Processes *processes, const Process *process) {
  bool counts = process->image.role == PROCESS_FRONT || processes_is_reported(processes, process);
  bool has_ended = process->has_end && (process->end.reason == END_EXIT || process->end.reason == END_EXEC);
  return counts && !has_ended && process->pid != processes->main_pid &&
         processes_find(processes, process->pid) == process && process_is_running(process->pid);
}

size_t children_signal(const Processes *processes, int signal_number) {
  size_t count = 0;
  for (size_t i = 0; i < processes->count; i++)
    if (is_left_behind(processes, processes->all[i])) count += !kill(processes->all[i]->pid, signal_number);
  return count;
}

// A rank that never calls MPI is a wrapper, and any child without the runtime may hide the real one. Without a launcher
// a program may start what it likes, unless that is plainly an MPI job.
static void remark_on_hidden(Intake *intake, const Process *main) {
  const Processes *processes = &intake->processes;
  const char *hidden = processes->hidden;
  bool has_program = processes->programs_checked || processes_is_reported(processes, main);
  if (intake->options->trace_children != TRACE_NONE) {
    if (!has_program || (intake->placement->launched && !processes->inner_jobs && !intake->options->outer_start))
      intake_failure(
          intake,
          xasprintf("cannot see what %s started, and checked no MPI program; put ranksan right before the program",
                    hidden));
  } else if (is_launcher(hidden)) {
    intake_failure(intake,
                   xasprintf("the ranks that %s started ran unchecked; put ranksan on the launcher's line", hidden));
  } else if (processes->hidden_is_mpi || intake->placement->launched) {
    intake_failure(intake, xasprintf("%s ran unchecked as a child of %s; exec it, or leave out --trace-children=no",
                                     hidden, lbasename(main->image.path)));
  }
}

void remark_on_wrapper(Intake *intake, const Process *main) {
  const Options *options = intake->options;
  const Processes *processes = &intake->processes;
  if (processes->hidden && !processes->mpi_started) remark_on_hidden(intake, main);
  if (options->quiet || options->outer_start || intake->placement->rank) return;
  const char *remark = NULL;
  if (options->trace_children == TRACE_NONE && processes->hidden && is_shell(main->image.path))
    remark = "only the shell was checked; without --trace-children=no, so are the programs that it starts";
  if (options->trace_children == TRACE_WRAPPED && !processes->hidden && !processes->programs_checked &&
      !processes_any_reported(processes))
    remark = "only system tools ran, which are not checked; --trace-children=yes checks them";
  if (remark) member_send_text(intake->member, ENTRY_NOTICE, main->pid, remark);
}

bool remark_on_children(Intake *intake) {
  const Processes *processes = &intake->processes;
  bool fatal = false;
  for (size_t i = 0; i < processes->count; i++) {
    const Process *child = processes->all[i];
    if (child->pid == processes->main_pid || child->forked_from || !processes_is_reported(processes, child)) continue;
    const char *name = lbasename(child->image.path);
    int status = child->end.status;
    char *why = NULL;
    if (!child->has_end && !process_is_running(child->pid)) why = xasprintf("%s ended before the final checks", name);
    else if (!child->has_end) continue;
    else if (child->end.reason == END_JOB_ABORT) why = xasprintf("%s called MPI_Abort with code %d", name, status);
    else if (child->end.reason == END_JOB_FAULT) why = xasprintf("%s could not go on after a fatal fault", name);
    else if (child->end.reason == END_JOB_SIGNAL)
      why = xasprintf("%s was killed by signal %d (%s)", name, status, strsignal(status));
    fatal |= child->has_end && child->end.reason == END_JOB_FAULT;
    if (why) intake_gap(intake, why);
    free(why);
  }
  return fatal;
}
