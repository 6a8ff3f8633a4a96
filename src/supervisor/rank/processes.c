#include "supervisor/rank/processes.h"
#include "supervisor/launch/launcher.h"
#include "supervisor/launch/program.h"
#include "supervisor/launch/system_files.h"
#include <errno.h>
#include <unistd.h>

static const char shells[] = "sh ash dash bash ksh* mksh zsh* csh bsd-csh tcsh fish";
static const char interpreters[] = "python* pypy* julia* R octave*"; // whose scripts commonly use MPI
// What these start runs on another host or in a container, out of the supervisor's reach.
static const char remote_starters[] =
    "ssh rsh pdsh sbatch qsub bsub qrsh blaunch pbsdsh flux docker podman singularity apptainer";

bool is_shell(const char *path) { return matches_any(lbasename(path), shells); }

void processes_start(Processes *processes) {
  processes->by_pid = map_new(NULL);
  processes->hidden_seen = map_new(NULL);
}

Process *processes_find(const Processes *processes, pid_t pid) { return map_get(processes->by_pid, pid); }

bool process_is_running(pid_t pid) {
  char *link = xasprintf("/proc/%d/exe", pid), target;
  bool running = readlink(link, &target, 1) > 0 || errno == EACCES; // a zombie has none
  free(link);
  return running;
}

static Process *add_child(Processes *processes, pid_t pid, const Process *parent) {
  Process *process = XNEW(Process);
  *process = (Process){.pid = pid, .image = {.rank = processes->placement->rank, .path = ""}, .tallies = map_new(NULL)};
  if (parent) {
    process->image = parent->image;
    process->image.below_program |= parent->image.role == PROCESS_PROGRAM;
    process->forked_from = parent->pid;
    process->silent = parent->silent || processes->options->child_silent;
  }
  map_put(processes->by_pid, pid, process);
  APPEND(processes->all, processes->count, process);
  return process;
}

// ---- The role of a new program ----

static void note_hidden(Processes *processes, const char *name) {
  if (processes->hidden_is_mpi) return;
  free(processes->hidden);
  processes->hidden = xstrdup(name);
}

static bool is_named(const Processes *processes, const Process *process, const char *name) {
  if (process->image.below_shell || processes->options->outer_start) return false;
  bool named = process->pid == processes->main_pid; // also the interpreter that a script names
  for (char **word = processes->options->command; *word; word++) named |= !strcmp(lbasename(*word), lbasename(name));
  return named;
}

// What the user's program starts is its helper, and no part of the check. But a rank that has yet to call MPI may be
// a wrapper of the user's own.
static bool is_helper(const Processes *processes, bool below_program, const char *name) {
  if (!below_program || processes->options->trace_children == TRACE_ALL) return false;
  if (processes->placement->launched && !processes->mpi_started) return false;
  for (char **word = processes->options->command + 1; *word && !processes->mpi_started; word++)
    if (!strcmp(lbasename(*word), lbasename(name))) return false;
  return true;
}

static ProcessRole role_without_mpi(const Processes *processes, const Process *process, const char *name) {
  const char *path = process->image.path;
  bool is_interpreter = matches_any(lbasename(path), interpreters);
  bool is_system = is_system_file(path), helps = is_helper(processes, process->image.below_program, name);
  if (!is_system && !is_shell(path) && !is_interpreter) return helps ? PROCESS_UNCHECKED : PROCESS_PROGRAM;
  if (helps || (is_shell(path) && is_system)) return PROCESS_TOOL;
  if (is_named(processes, process, name)) return PROCESS_NAMED;
  return is_interpreter ? PROCESS_INTERPRETER : PROCESS_TOOL;
}

static ProcessRole role_for(Processes *processes, Process *process, const char *name) {
  const char *path = process->image.path;
  if (is_launcher(name)) return PROCESS_FRONT;
  if (!strcmp(lbasename(path), "ranksan")) {
    words_add(&processes->gaps, xstrdup("started another ranksan, which reports for itself"));
    processes->programs_checked++;
    return PROCESS_UNCHECKED;
  }
  TraceChildren tracing = processes->options->trace_children;
  if (tracing == TRACE_WRAPPED && matches_any(lbasename(name), remote_starters)) {
    note_hidden(processes, name);
    return PROCESS_TOOL;
  }
  ProcessRole role = tracing == TRACE_WRAPPED ? role_without_mpi(processes, process, name) : PROCESS_PROGRAM;
  if (role != PROCESS_PROGRAM && running_program_has_mpi(process->pid)) role = PROCESS_PROGRAM;
  bool was_inspected = process->pid == processes->main_pid && !process->about_to_exec; // before the job started
  if (role == PROCESS_UNCHECKED || was_inspected) return role;
  char *problem = running_program_problem(process->pid, path, role == PROCESS_PROGRAM);
  if (!problem) return role;
  if (role == PROCESS_PROGRAM && !process->silent) {
    words_add(&processes->failures, problem);
  } else {
    note_hidden(processes, name);
    free(problem);
  }
  return PROCESS_UNCHECKED;
}

static bool is_skipped(const Processes *processes, const char *path) {
  return matches_any_of(path, processes->options->children_skipped ?: "", ',');
}

static void load_image(Processes *processes, Process *process, const char *path, const char *name) {
  Image *image = &process->image;
  image->below_shell |= is_shell(image->path);
  image->path = xstrdup(path);
  process->silent = process->pid != processes->main_pid && is_skipped(processes, path);
  bool named_shell = is_shell(path) && is_named(processes, process, name);
  image->role = role_for(processes, process, name);
  if (image->role == PROCESS_FRONT) {
    process->launcher = xstrdup(name);
    processes->inner_jobs++;
  }
  bool is_subject = image->role == PROCESS_PROGRAM || image->role == PROCESS_NAMED || image->role == PROCESS_FRONT;
  if (is_subject || named_shell) image->number = ++processes->subjects;
  processes->programs_checked += is_subject && image->role != PROCESS_NAMED;
  process->forked_from = 0;
  process->about_to_exec = process->has_end = false;
  if (processes->images_expected) processes->images_expected--;
}

// A process also greets again when the program has closed its socket. A pid may be that of a process long gone.
static bool is_same_process(const Processes *processes, const Process *known, const HelloRecord *hello) {
  if (!known || known->pid == processes->main_pid) return known;
  return hello->new_image ? known->about_to_exec : hello->parent == (known->forked_from ?: known->pid);
}

Process *processes_greet(Processes *processes, pid_t pid, const Record *hello) {
  Process *process = processes_find(processes, pid);
  if (!is_same_process(processes, process, &hello->hello))
    process = add_child(processes, pid, processes_find(processes, hello->hello.parent));
  if (hello->hello.new_image) load_image(processes, process, hello->texts[0], hello->texts[1]);
  process->image.status_board = hello->hello.status_board;
  return process;
}

Settings processes_settings(const Processes *processes, const Process *process) {
  ProcessRole role = process->image.role;
  Settings settings = options_settings(processes->options);
  if (role == PROCESS_TOOL)
    settings = (Settings){.level = LEVEL_CALLS, .frames = 1, .follows_children = true, .is_tool = true};
  settings.rank = process->image.rank > 0 ? process->image.rank : 0;
  settings.may_outlive = process->pid != processes->main_pid;
  settings.start = role == PROCESS_FRONT ? START_FRONT : role == PROCESS_UNCHECKED ? START_UNCHECKED : START_CHECKED;
  return settings;
}

// ---- Before an exec ----

static void note_untraced(Processes *processes, const char *name, const char *path) {
  if (processes->mpi_started || processes->hidden_is_mpi || !set_add(processes->hidden_seen, hash_text(0, path)))
    return;
  Program program;
  free(program_inspect(&program, path, NULL, false));
  note_hidden(processes, name);
  processes->hidden_is_mpi = program.mpi_library || is_launcher(name);
}

// The loader would ignore the runtime, or complain of it.
static void note_unloadable(Processes *processes, const Process *process, const Record *exec, const char *path,
                            char *problem) {
  const char *name = exec->texts[0];
  bool is_child = exec->exec.in_child || process->pid != processes->main_pid;
  bool below_program = process->image.below_program || (exec->exec.in_child && process->image.role == PROCESS_PROGRAM);
  char *real = lrealpath(path);
  bool excused = is_skipped(processes, real) ||
                 (!is_launcher(name) && (is_system_file(real) || is_helper(processes, below_program, name)));
  free(real);
  if (is_child && !excused) {
    words_add(&processes->failures, problem);
    return;
  }
  note_hidden(processes, name);
  free(problem);
}

// The process waits for the answer, so its working directory can still be seen.
bool processes_follow(Processes *processes, Process *process, const Record *exec) {
  const char *name = exec->texts[0];
  char *directory = xasprintf("/proc/%d/cwd", process->pid), *real_directory = lrealpath(directory);
  char *path = program_find_in(exec->texts[1], name, real_directory), *problem = NULL;
  free(directory);
  free(real_directory);
  bool follow =
      processes->options->trace_children != TRACE_NONE || (process->pid == processes->main_pid && !exec->exec.in_child);
  bool runs = false;
  if (path && !follow) note_untraced(processes, name, path);
  if (path && follow) problem = program_preload_problem(path, &runs);
  if (problem) note_unloadable(processes, process, exec, path, problem);
  free(path);
  follow &= !problem;
  processes->images_expected += follow && runs;
  process->about_to_exec |= follow && !exec->exec.in_child;
  return follow;
}

// ---- What is reported ----

void processes_note_mpi(Processes *processes, Process *process) {
  if (process->image.role == PROCESS_TOOL)
    words_add(&processes->failures,
              xasprintf("%s uses MPI, but was taken for a system tool, so its memory went unchecked; pass "
                        "--trace-children=yes",
                        process->image.path));
  processes->programs_checked += process->image.role != PROCESS_PROGRAM;
  if (process->image.role != PROCESS_PROGRAM) process->image.number = ++processes->subjects;
  process->image.role = PROCESS_PROGRAM;
  processes->mpi_started = process->uses_mpi = true;
}

bool processes_is_reported(const Processes *processes, const Process *process) {
  const Image *image = &process->image;
  return !process->silent &&
         (image->role == PROCESS_PROGRAM || (image->role == PROCESS_NAMED && image->number == processes->subjects));
}

bool processes_any_reported(const Processes *processes) {
  for (size_t i = 0; i < processes->count; i++)
    if (processes_is_reported(processes, processes->all[i]) || processes->all[i]->image.role == PROCESS_INTERPRETER)
      return true;
  return false;
}
