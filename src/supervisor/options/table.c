#include "supervisor/options/table.h"
#include "arch_machine.h"
#include "supervisor/base/memory.h"
#include "supervisor/options/options.h"
#include <limits.h>

#define HEADING(text) \
  { .type = OPTION_HEADING, .help = text }
#define ROW(spellings, kind, member, shown, ...) \
  { .names = spellings, .type = OPTION_##kind, .field = offsetof(Options, member), .value = shown, .help = __VA_ARGS__ }
#define CHOICES(...) \
  .choices = (const Choice[]) { \
    __VA_ARGS__, { NULL, 0 } \
  }
#define YES_OR_NO CHOICES({"yes", 1}, {"no", 0})

// clang-format off
const OptionRow option_rows[] = {
  HEADING("Starting"),
  ROW("-n -np --np", NUMBER, ranks, "N", "start N ranks with the launcher of the program's MPI",
      .least = 1, .most = INT_MAX),
  ROW("--launcher", TEXT, launcher, "COMMAND", "the launcher and its arguments, in place of the one that -n picks"),
  ROW("--run-dir", FILE, run_dir, "DIR", "where ranks meet to merge findings; all nodes should share it"),
  ROW("--trace-children", CHOICE, trace_children, "auto|yes|no", "check what wrappers start, all children, or none [auto]",
      CHOICES({"auto", TRACE_WRAPPED}, {"yes", TRACE_ALL}, {"no", TRACE_NONE})),
  ROW("--trace-children-skip", TEXT, children_skipped, "PATTERNS", "report nothing of children whose paths match"),
  ROW("--child-silent-after-fork", CHOICE, child_silent, "yes|no", "report nothing of forked children [no]", YES_OR_NO),
  ROW("--schedules", NUMBER, schedules, "N", "run the job up to N times, with other wildcard matches each time",
      .least = 1, .most = 1000000),
  ROW("--replay", FILE, replay, "FILE", "run it with the matches that a finding's schedule file records"),
  ROW("--exploring", CHOICE, exploring, NULL, NULL, CHOICES({"yes", EXPLORING}, {"slowly", EXPLORING_SLOWLY})),
  ROW("--trace", TEXT, trace, NULL, NULL),
  ROW("--join", TEXT, join, NULL, NULL),
  ROW("--within", TEXT, within, NULL, NULL),
  ROW("--spawn", TEXT, spawn, NULL, NULL),
  ROW("--outer-start", TEXT, outer_start, NULL, NULL),

  HEADING("Checking"),
  ROW("--level", CHOICE, level, "full|calls", HAS_TRANSLATOR ? "check every access, or only calls at native speed [full]" : "check only calls; full is not available on " PROCESSOR_NAME " [calls]",
      CHOICES({"full", LEVEL_FULL}, {"calls", LEVEL_CALLS})),
  ROW("--mpi-internals", FLAG, mpi_internals, NULL, "also check the MPI library, and list its own leaks"),
  ROW("--undef-value-errors", CHOICE, undefined_values, "yes|no", "report uses of undefined values [yes]", YES_OR_NO),
  ROW("--float-errors", CHOICE, float_errors, "yes|no", "report where a NaN that is printed or used was made [yes]",
      YES_OR_NO),
  ROW("--show-mismatched-frees", CHOICE, mismatched_frees, NULL, NULL, YES_OR_NO),
  ROW("--bounds", CHOICE, bounds, "yes|no", "check the bounds of arrays in code built with -g [yes]", YES_OR_NO),
  ROW("--data-races", CHOICE, data_races, "yes|no", "find races in shared memory and on files [yes]", YES_OR_NO),
  ROW("--leak-check", CHOICE, leak_check, "no|summary|full", "skip leaks, give their total, or list them [full]",
      CHOICES({"no", LEAKS_OFF}, {"summary", LEAKS_SUMMARY}, {"full", LEAKS_FULL}, {"yes", LEAKS_FULL})),
  ROW("--show-leak-kinds", LEAK_KINDS, leaks_shown, "KINDS",
      "any of definite,indirect,possible,reachable, or all or none [definite]"),
  ROW("--errors-for-leak-kinds", LEAK_KINDS, leaks_as_errors, "KINDS", "which of the leaks shown are errors"),
  ROW("--show-reachable", LEAK_BITS, leaks_shown, NULL, NULL, YES_OR_NO,
      .least = LEAK_REACHABLE, .most = LEAK_DEFINITE | LEAK_INDIRECT | LEAK_POSSIBLE | LEAK_REACHABLE),
  ROW("--show-possibly-lost", LEAK_BITS, leaks_shown, NULL, NULL, YES_OR_NO,
      .least = LEAK_POSSIBLE, .most = LEAK_POSSIBLE),
  ROW("--suppressions", FILES, suppressions, "FILE", "hide what FILE describes, in Valgrind's syntax; may be repeated"),
  ROW("--baseline", FILE, baseline, "FILE", "an earlier --json report: only findings that it lacks are listed, and fail"),
  ROW("--gen-suppressions", CHOICE, generate_suppressions, "no|all", "print a suppression for each finding [no]",
      CHOICES({"no", 0}, {"all", 1}, {"yes", 1})),

  HEADING("Reporting"),
  ROW("--json", OUTPUT, reports[FORMAT_JSON], "FILE", "write the merged report as JSON"),
  ROW("--sarif", OUTPUT, reports[FORMAT_SARIF], "FILE", "write it as SARIF 2.1.0"),
  ROW("--html", OUTPUT, reports[FORMAT_HTML], "FILE", "write it as one HTML page"),
  ROW("--xml-file", OUTPUT, reports[FORMAT_XML], "FILE", "write it as Valgrind's XML"),
  ROW("--xml-fd", NUMBER, xml_fd, NULL, NULL, .most = INT_MAX),
  ROW("--log-file", OUTPUT, log_file, "FILE", "text goes to FILE; with %p, %r or %q{VAR}, one file per process"),
  ROW("--log-fd", NUMBER, log_fd, "N", "text goes to descriptor N [2]", .most = INT_MAX),
  ROW("--tool", CHOICE, memcheck_text, "memcheck", "word the text as Memcheck does, for CTest",
      CHOICES({"memcheck", 1})),
  ROW("--num-callers", NUMBER, frames, "N", "frames in a stack; more than 64 count as 64 [16]", .least = 1, .most = 500),
  ROW("--error-limit", CHOICE, error_limit, "yes|no", "list at most 1000 findings of one fault [yes]", YES_OR_NO),
  ROW("--color --colour", CHOICE, colour, "auto|always|never", "auto colours a terminal unless NO_COLOR is set [auto]",
      CHOICES({"auto", COLOUR_AUTO}, {"always", COLOUR_ALWAYS}, {"never", COLOUR_NEVER})),
  ROW("-q --quiet", FLAG, quiet, NULL, "print no summary unless the check is incomplete"),

  HEADING("After a finding"),
  ROW("--on-error", CHOICE, on_error, "continue|exit|debug", "go on, end the job, or halt the rank for gdb [continue]",
      CHOICES({"continue", ON_ERROR_CONTINUE}, {"exit", ON_ERROR_EXIT}, {"debug", ON_ERROR_DEBUG})),
  ROW("--exit-on-first-error", CHOICE, on_error, NULL, NULL,
      CHOICES({"yes", ON_ERROR_EXIT}, {"no", ON_ERROR_CONTINUE})),
  ROW("--fail-on", CHOICE, fail_on_warning, "error|warning", "which findings change the exit status [error]",
      CHOICES({"error", 0}, {"warning", 1})),
  ROW("--error-exitcode", NUMBER, error_status, "N", "the exit status for findings; 0 keeps the program's [66]",
      .most = 255),

  HEADING("Other"),
  ROW("--status", FLAG, status, NULL, "show what your running jobs are doing"),
  ROW("--help -h --help-debug", FLAG, help, NULL, "print this text"),
  ROW("--version", FLAG, version, NULL, "print the version"),
};
// clang-format on
const size_t option_row_count = COUNT_OF(option_rows);

const char options_without_effect[] =
    "-v --verbose -s -d --alignment --allow-mismatched-debuginfo --aspace-minaddr --avg-transtab-entry-size "
    "--debuginfo-server --default-suppressions --demangle --dsymutil --enable-debuginfod --error-markers "
    "--expensive-definedness-checks --extra-debuginfo-path --fair-sched --free-fill --freelist-big-blocks "
    "--freelist-vol --fullpath-after --ignore-range-below-sp --ignore-ranges --input-fd --keep-debuginfo "
    "--keep-stacktraces --kernel-variant --leak-check-heuristics --leak-resolution --main-stacksize --malloc-fill "
    "--max-stackframe --max-threads --merge-recursive-frames --modify-fds --num-transtab-sectors --partial-loads-ok "
    "--read-inline-info --read-var-info --realloc-zero-bytes-frees --redzone-size --require-text-symbol "
    "--resync-filter --run-cxx-freeres --run-libc-freeres --show-below-main --show-emwarns --show-error-list "
    "--scheduling-quantum --show-realloc-size-zero --sigill-diagnostics --sim-hints --smc-check --soname-synonyms "
    "--stats --time-stamp --trace-children-skip-by-arg --track-fds --track-origins --unw-stack-scan-frames "
    "--unw-stack-scan-thresh --valgrind-stacksize --vex-* --vgdb --vgdb-* --workaround-gcc296-bugs --xml "
    "--xml-user-comment --xtree-*";
