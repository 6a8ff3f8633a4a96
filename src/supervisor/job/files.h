// files.h: the files that the options ask for.
#pragma once
#include "supervisor/options/file_name.h"
#include "supervisor/options/options.h"
#include "supervisor/report/model.h"

char *directory_of(const char *path); // the caller frees it
// A pipe, a device, or another name for a descriptor whose file holds the program's output too.
bool is_stream(const char *path);

// NULL, or a message that says why the file that `pattern` names cannot be written. Nothing is created.
char *file_problem(const char *pattern, int rank);
// Likewise for all of them, apart from per-process logs whose directory depends on the process.
char *files_problem(const Options *options, int rank);

static inline bool logs_per_process(const Options *options) {
  return options->log_file && file_name_varies(options->log_file);
}
// Opens the file for appending, which lets nodes and inner jobs share it. Empties it, unless it was written after
// `start_ms`. Complains and returns stderr on failure.
FILE *log_open(const char *path, int64_t start_ms);

// Writes each report, with `suffix` after its name. A draft goes only to regular files, since it will be replaced.
// False if any could not be written; only a draft fails without a complaint.
bool files_write(const Options *options, const Report *report, int rank, const char *suffix, bool draft);
void files_remove(const Options *options, const Report *report, int rank, const char *suffix);
