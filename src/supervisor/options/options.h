// options.h: the command line and RANKSAN_OPTS.
#pragma once
#include "record/facts.h"
#include "supervisor/base/words.h"
#include <stdio.h>

typedef enum { FORMAT_JSON, FORMAT_SARIF, FORMAT_HTML, FORMAT_XML, FORMAT_COUNT } Format;
typedef enum { LEAKS_OFF, LEAKS_SUMMARY, LEAKS_FULL } LeakCheck;
typedef enum { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER } Colour;

typedef enum { TRACE_WRAPPED, TRACE_NONE, TRACE_ALL } TraceChildren;

// Switches and choices are all of type int, so that one table can set them.
typedef struct {
  int ranks; // 0 without -n
  const char *launcher, *run_dir;
  const char *join;   // the run directory of the ranksan that started this rank's launcher
  int schedules;      // 0 without the option
  const char *replay; // a schedule file
  int exploring;      // in one run of --schedules: an Exploring,
  const char *trace;  // and where its collector writes what the runs are compared by
  // In an inner job, which a checked process started:
  const char *within;      // the outer job's run directory
  const char *spawn;       // names the job, if MPI_Comm_spawn started it
  const char *outer_start; // start_ms of the outer job
  int64_t start_ms;        // of the outermost job, since the epoch

  int level, on_error, frames, undefined_values, bounds, data_races, mismatched_frees, mpi_internals;
  int float_errors, status;
  int leak_check, leaks_shown;
  int leaks_as_errors; // LeakKind bits, or -1 to go by the fault table
  int trace_children, child_silent;
  const char *children_skipped;

  const char *reports[FORMAT_COUNT], *log_file;
  int log_fd, xml_fd; // -1 if not given
  int memcheck_text, quiet, colour, error_limit;
  Words suppressions;
  const char *baseline;
  int generate_suppressions;
  int fail_on_warning, error_status;

  int help, version;

  char **invocation; // all of the command line
  char **command;    // what follows the options; ends in NULL
  Words for_ranks;   // the options that a rank's ranksan needs too
} Options;

// `defaults` is the value of RANKSAN_OPTS, or NULL. Returns NULL, or a message that names what is wrong.
char *options_parse(Options *options, char **argv, const char *defaults);
void options_print_help(FILE *out);
Settings options_settings(const Options *options);
