#include "supervisor/job/files.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/formats/formats.h"
#include "supervisor/formats/json.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void (*const writers[FORMAT_COUNT])(FILE *, const Report *) = {
    [FORMAT_JSON] = json_write, [FORMAT_SARIF] = sarif_write, [FORMAT_HTML] = html_write, [FORMAT_XML] = xml_write};

char *directory_of(const char *path) {
  size_t length = lbasename(path) - path;
  return length ? xstrndup(path, length) : xstrdup(".");
}

// 0, or the errno that opening it for writing would give.
static int write_error(const char *path) {
  struct stat status;
  if (!stat(path, &status)) return S_ISDIR(status.st_mode) ? EISDIR : eaccess(path, W_OK) ? errno : 0;
  if (errno != ENOENT) return errno;
  char *directory = directory_of(path);
  int error = eaccess(directory, W_OK | X_OK) ? errno : 0;
  if (!error && matches_any(directory, "/proc/* /sys/* /dev/fd/")) error = ENOENT; // root may, but nothing can be made
  free(directory);
  return error;
}

char *file_problem(const char *pattern, int rank) {
  char *path = file_name_expand(pattern, getpid(), rank);
  if (!path) return xasprintf("%s names a variable that is not set", pattern);
  int error = write_error(path);
  char *problem = error ? xasprintf("cannot write %s: %s", path, strerror(error)) : NULL;
  free(path);
  return problem;
}

char *files_problem(const Options *options, int rank) {
  char *problem = NULL;
  for (Format format = 0; format < FORMAT_COUNT && !problem; format++)
    if (options->reports[format]) problem = file_problem(options->reports[format], rank);
  if (problem) return problem;
  int log_mode = options->log_fd < 0 ? O_WRONLY : fcntl(options->log_fd, F_GETFL);
  if (log_mode < 0 || (log_mode & O_ACCMODE) == O_RDONLY)
    return xasprintf("--log-fd: descriptor %d is not open for writing", options->log_fd);
  if (!logs_per_process(options)) return options->log_file ? file_problem(options->log_file, rank) : NULL;
  char *directory = directory_of(options->log_file);
  char *sample = concat(directory, "%p", NULL);
  problem = file_name_varies(directory) ? NULL : file_problem(sample, rank);
  free(sample);
  free(directory);
  return problem;
}

bool is_stream(const char *path) {
  struct stat status;
  return matches_any(path, "/dev/std* /dev/fd/* /proc/*") || (!stat(path, &status) && !S_ISREG(status.st_mode));
}

FILE *log_open(const char *path, int64_t start_ms) {
  struct stat status;
  bool ours = !stat(path, &status) && status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000 > start_ms;
  int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (ours || is_stream(path) ? 0 : O_TRUNC), 0666);
  if (log >= 0) return fdopen(log, "a");
  complain("cannot write %s: %s", path, strerror(errno));
  return stderr;
}

static bool write_file(const char *path, Format format, const Report *report) {
  FILE *out = fopen(path, is_stream(path) ? "ae" : "we");
  if (!out) return false;
  writers[format](out, report);
  bool failed = ferror(out);
  return !fclose(out) && !failed;
}

bool files_write(const Options *options, const Report *report, int rank, const char *suffix, bool draft) {
  bool all_written = true;
  for (Format format = 0; format < FORMAT_COUNT; format++) {
    if (!options->reports[format]) continue;
    char *path = file_name_expand(options->reports[format], report->pid, rank);
    if (!path) { // on a node that reports for itself, whose environment the launching ranksan could not check
      if (!draft) complain("%s names a variable that is not set", options->reports[format]);
      all_written = false;
      continue;
    }
    bool stream = is_stream(path);
    if (!stream) path = reconcat(path, path, suffix, NULL);
    if (!(draft && stream) && !write_file(path, format, report)) {
      if (!draft) complain("cannot write %s: %s", path, strerror(errno));
      all_written = false;
    }
    free(path);
  }
  return all_written;
}

void files_remove(const Options *options, const Report *report, int rank, const char *suffix) {
  for (Format format = 0; format < FORMAT_COUNT; format++) {
    char *path = options->reports[format] ? file_name_expand(options->reports[format], report->pid, rank) : NULL;
    if (path && !is_stream(path)) unlink(path = reconcat(path, path, suffix, NULL));
    free(path);
  }
}
