// old_report.h: reads the findings back from a JSON report of any release.
#pragma once
#include "supervisor/report/model.h"

// Adds them to `list`, with those that the report's own baseline knew. They hold only what the JSON does. Returns NULL,
// or a message for the caller to free.
char *old_report_read(const char *path, FindingList *list);
