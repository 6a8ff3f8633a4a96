// own_logs.h: text reports that one supervisor writes by itself: per-process log files, and the report of a
// supervisor that has lost its collector.
#pragma once
#include "supervisor/formats/text.h"
#include "supervisor/report/merge.h"

typedef struct {
  char *path; // NULL for standard error
  Merger *merger;
  TextLog text;
} OwnLog;

typedef struct {
  const Options *options;
  Symbols *symbols;
  const char *pattern; // of the files' names; NULL for standard error
  int ranks;
  OwnLog *logs;
  size_t count;
} OwnLogs;

void own_logs_add(OwnLogs *logs, const Entry *entry);
// False, after a complaint, if a file could not be written.
bool own_logs_finish(OwnLogs *logs);
