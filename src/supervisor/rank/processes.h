// processes.h: the processes of one rank. Decides which of them are the user's program, and which only wrap it.
#pragma once
#include "supervisor/base/memory.h"
#include "supervisor/launch/placement.h"
#include "supervisor/options/options.h"
#include "supervisor/protocol/decode.h"
#include <sys/types.h>

typedef enum {
  PROCESS_PROGRAM,     // the user's own, or linked with MPI
  PROCESS_NAMED,       // a system program that the command names: the program, until it starts another
  PROCESS_INTERPRETER, // checked, since it may load MPI or the user's libraries; only faults with those are reported
  PROCESS_TOOL,        // runs natively, and is watched only for what it starts
  PROCESS_FRONT,       // was a launcher, and has become the front of an inner job
  PROCESS_UNCHECKED,   // has started again without the runtime
} ProcessRole;

// What a forked child takes over from its parent.
typedef struct {
  ProcessRole role;
  int rank;
  const char *path; // of the program that it runs
  size_t number;    // among the subjects
  uint64_t status_board;
  bool below_shell, below_program;
} Image;

typedef struct {
  pid_t pid;
  Image image;
  pid_t forked_from; // the process that loaded the image; 0 if this one did
  bool silent;       // the options ask for no findings from it
  bool uses_mpi;
  bool about_to_exec;
  bool has_end; // `end` is its last word
  EndRecord end;
  char *launcher; // of a PROCESS_FRONT, as it was named
  Map tallies;    // by its own serials
} Process;

typedef struct {
  const Options *options;
  const Placement *placement;
  pid_t main_pid; // the program as it was started, whatever it has executed since
  bool mpi_started;

  Map by_pid;
  Process **all;
  size_t count;
  size_t subjects; // images so far that the report may be about
  size_t programs_checked, inner_jobs;
  size_t images_expected; // announced, and yet to greet
  char *hidden;           // the last program that ran without the runtime, and so may hide the user's; NULL if none
  bool hidden_is_mpi;     // it is linked with MPI, or is a launcher
  Map hidden_seen;
  Words failures; // for the caller to take: why a program of the user's went unchecked
  Words gaps;     // likewise, where the status may still be 0
} Processes;

// The caller sets the fields up to main_pid.
void processes_start(Processes *processes);
Process *processes_find(const Processes *processes, pid_t pid); // NULL if it has not greeted
Process *processes_greet(Processes *processes, pid_t pid, const Record *hello);
Settings processes_settings(const Processes *processes, const Process *process);
// Whether the program that `process` is about to start gets the runtime.
bool processes_follow(Processes *processes, Process *process, const Record *exec);
void processes_note_mpi(Processes *processes, Process *process);
// Whether all that the process does belongs in the report.
bool processes_is_reported(const Processes *processes, const Process *process);
bool processes_any_reported(const Processes *processes);
bool is_shell(const char *path);
bool process_is_running(pid_t pid);
