#include "supervisor/job/clashes.h"
#include "supervisor/base/memory.h"
#include "supervisor/job/files.h"
#include "supervisor/launch/program.h"
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const report_options[FORMAT_COUNT] = {
    [FORMAT_JSON] = "--json", [FORMAT_SARIF] = "--sarif", [FORMAT_HTML] = "--html", [FORMAT_XML] = "--xml-file"};

// The path that creating `path` would create, through symbolic links that lead nowhere yet.
static char *resolved(const char *path, int links_left) {
  char *directory = directory_of(path), *real = lrealpath(directory), target[PATH_MAX] = "";
  bool is_link = links_left && readlink(path, target, sizeof target - 1) > 0;
  char *whole = concat(*target == '/' ? "" : real, "/", is_link ? target : lbasename(path), NULL);
  free(directory);
  free(real);
  if (!is_link) return whole;
  char *beyond = resolved(whole, links_left - 1);
  free(whole);
  return beyond;
}

static bool same_file(const char *one, const char *other) {
  enum { MOST_LINKS = 40 }; // the kernel's limit
  struct stat a, b;
  if (!other) return false;
  if (!stat(one, &a)) return !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
  char *paths[] = {resolved(one, MOST_LINKS), resolved(other, MOST_LINKS)};
  bool same = !strcmp(paths[0], paths[1]);
  free(paths[0]);
  free(paths[1]);
  return same;
}

// No earlier report begins like this, and it finds the programs and libraries that the command reaches indirectly.
static bool holds_code(const char *path) {
  char start[SELFMAG + 1] = "";
  int file = open(path, O_RDONLY | O_CLOEXEC);
  bool code = read(file, start, SELFMAG) > 0 && (starts_with(start, ELFMAG) || starts_with(start, "#!"));
  close(file);
  return code;
}

// ranksan reads the program's source for its findings.
static bool holds_source(const char *path) {
  static const char *const suffixes[] = {".c",   ".h",   ".cc",  ".cpp", ".cxx", ".hpp", ".hh",  ".cu", ".f",
                                         ".for", ".f77", ".f90", ".f95", ".f03", ".f08", ".inc", ".py"};
  const char *suffix = strrchr(lbasename(path), '.');
  struct stat status;
  if (!suffix || stat(path, &status) || !status.st_size) return false;
  for (size_t i = 0; i < COUNT_OF(suffixes); i++)
    if (!strcasecmp(suffix, suffixes[i])) return true;
  return false;
}

static bool is_run_by(const char *path, const char *word) {
  char *program = program_find(word, NULL, true);
  bool same = same_file(path, program);
  free(program);
  return same;
}

static const char *use_as_input(const Options *options, const char *path) {
  if (is_run_by(path, options->command[0])) return "the program";
  if (holds_code(path)) return "a program, script or library";
  for (size_t i = 0; i < options->suppressions.count; i++)
    if (same_file(path, options->suppressions.items[i])) return "a suppression file";
  if (same_file(path, options->baseline)) return "the baseline";
  for (char **word = options->command + 1; *word; word++) // such as an interpreter's script
    if (same_file(path, *word)) return "named in the command to check";
  if (holds_source(path)) return "a source file";
  return same_file(path, "/dev/stdin") ? "the program's standard input" : NULL;
}

char *outputs_clash(const Options *options, int rank) {
  char *paths[FORMAT_COUNT + 1] = {0}, *problem = NULL;
  const char *names[FORMAT_COUNT + 1];
  for (size_t i = 0; i < COUNT_OF(paths) && !problem; i++) {
    const char *pattern = i < FORMAT_COUNT ? options->reports[i] : options->log_file;
    names[i] = i < FORMAT_COUNT ? report_options[i] : "--log-file";
    char *path = pattern ? file_name_expand(pattern, getpid(), rank) : NULL;
    if (!path || is_stream(path)) {
      free(path);
      continue;
    }
    paths[i] = path;
    const char *use = use_as_input(options, path);
    if (use) problem = xasprintf("%s would overwrite %s, which is %s", names[i], path, use);
    for (size_t earlier = 0; earlier < i && !problem; earlier++)
      if (same_file(path, paths[earlier]))
        problem = xasprintf("%s and %s name the same file, %s", names[earlier], names[i], path);
  }
  for (size_t i = 0; i < COUNT_OF(paths); i++) free(paths[i]);
  return problem;
}
