#include "supervisor/job/own_logs.h"
#include "supervisor/base/system.h"
#include "supervisor/job/files.h"

static OwnLog *log_for(OwnLogs *logs, const Entry *entry) {
  char *path = logs->pattern ? file_name_expand(logs->pattern, entry->pid, entry->rank) : NULL;
  for (OwnLog *log = logs->logs; log < logs->logs + logs->count; log++) {
    if (path && (!log->path || strcmp(log->path, path))) continue;
    free(path);
    return log;
  }
  Merger *merger = merger_new(logs->options, logs->symbols);
  merger->report.pid = entry->pid;
  merger->report.ranks = logs->ranks ?: 1;
  merger->report.covers_one_rank = true;
  APPEND(logs->logs, logs->count,
         (OwnLog){path, merger, text_open(path ? log_open(path, logs->options->start_ms) : stderr, logs->options)});
  return &logs->logs[logs->count - 1];
}

void own_logs_add(OwnLogs *logs, const Entry *entry) {
  // These come before the process knows its rank, and the supervisor's symbols have the modules already.
  if (entry->type == ENTRY_JOINED || entry->type == RECORD_MODULE || entry->type == RECORD_STARTING) return;
  if (entry->type == RECORD_FILE_ACCESSES || entry->type == RECORD_CHOICE) return; // only the collector needs them
  OwnLog *log = log_for(logs, entry);
  merger_add(log->merger, 0, entry);
  text_update(&log->text, &log->merger->report);
}

bool own_logs_finish(OwnLogs *logs) {
  bool all_written = true;
  for (OwnLog *log = logs->logs; log < logs->logs + logs->count; log++) {
    merger_finish(log->merger);
    text_finish(&log->text, &log->merger->report);
    if (log->path && ferror(log->text.out)) {
      complain("cannot write %s", log->path);
      all_written = false;
    }
  }
  logs->count = 0;
  return all_written;
}
