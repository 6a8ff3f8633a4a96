#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/explore/explore.h"
#include "supervisor/job/clashes.h"
#include "supervisor/job/files.h"
#include "supervisor/job/front.h"
#include "supervisor/job/status.h"
#include "supervisor/launch/installation.h"
#include "supervisor/launch/launcher.h"
#include "supervisor/rank/rank.h"
#include "supervisor/report/baseline.h"
#include "supervisor/schedules/schedule_file.h"
#include "supervisor/suppress/verdict.h"
#include <fcntl.h>
#include <unistd.h>

// A standard descriptor that is closed stays closed for the program, but none of our own files may take its number.
static void reserve_standard_descriptors(void) {
  int descriptor;
  do descriptor = open("/dev/null", O_RDWR | O_CLOEXEC);
  while (descriptor >= 0 && descriptor <= STDERR_FILENO);
  close(descriptor);
}

// With fewer, the collector could not start, and the rank would wait for it.
static void require_descriptors(void) {
  enum { NEEDED = 16 };
  if (!can_open_files(NEEDED)) refuse("needs to open %d more files; raise `ulimit -n`", NEEDED);
}

static void check_schedule_options(const Options *options, const Placement *placement, bool starts_launcher) {
  if (options->schedules && options->replay) refuse("--replay repeats one schedule, so it cannot go with --schedules");
  if (options->schedules && placement->launched && !starts_launcher)
    refuse("--schedules must start the job itself; use -n, or put ranksan in front of the launcher");
  Schedule schedule = {0};
  const char *problem = options->replay && !options->join ? schedule_read(&schedule, options->replay) : NULL;
  if (problem) refuse("%s", problem);
  if (schedule.ranks && options->ranks && schedule.ranks != options->ranks && !options->within)
    refuse("%s is a schedule for %d ranks, and this job has %d", options->replay, schedule.ranks, options->ranks);
  schedule_free(&schedule);
}

static int check(const Options *options) {
  if (!*options->command) refuse("no program to check; try 'ranksan -n 2 ./app' or 'ranksan --help'");
  require_descriptors();
  bool starts_launcher =
      !options->join && !options->spawn && (options->ranks || options->launcher || is_launcher(*options->command));
  Placement placement = placement_find();
  if (options->spawn) placement.job = hash_text(0, options->spawn);
  const Suppressions *suppressions = suppressions_of(options);
  if (!options->join) baseline_open(options->baseline);
  const char *preload = preload_list(), *problem = NULL;
  if (!options->join && !options->within)
    problem = files_problem(options, placement.rank) ?: outputs_clash(options, placement.rank);
  if (problem) refuse("%s", problem);
  check_schedule_options(options, &placement, starts_launcher);
  if (options->schedules) return explore_run(options, starts_launcher);
  return starts_launcher ? front_run(options) : rank_run(options, &placement, suppressions, preload);
}

int main(int argc, char **argv) {
  Options options;
  reserve_standard_descriptors();
  setvbuf(stderr, NULL, _IOFBF, MAX_RECORD); // so that ranks do not cut into each other's lines
  const char *problem = argc ? options_parse(&options, argv, getenv("RANKSAN_OPTS")) : "no command line";
  if (problem) refuse("%s", problem);
  if (options.help) options_print_help(stdout);
  else if (options.version) puts("ranksan " RANKSAN_VERSION);
  else if (options.status) return status_show(&options);
  else return check(&options);
  return fflush(stdout) ? EXIT_TOOL_FAILURE : 0;
}
