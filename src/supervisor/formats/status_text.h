// status_text.h: what `ranksan --status` prints about one job.
#pragma once
#include "supervisor/options/options.h"
#include "supervisor/report/snapshot.h"

// `ended` are the ranks whose programs are over.
void status_write(FILE *out, const Options *options, const Report *report, const Snapshot *snapshot,
                  const RankSet *ended);
