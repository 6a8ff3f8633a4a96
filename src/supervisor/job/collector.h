// collector.h: the one process that merges a job's journals, prints its findings and writes its reports.
// It runs in a session of its own, so it finishes the report even when the launcher kills every rank.
#pragma once
#include "supervisor/job/run_dir.h"
#include "supervisor/launch/placement.h"
#include "supervisor/options/options.h"
#include <sys/types.h>

// Takes over `state_file`, and does not keep the descriptor `not_inherited`.
// The collector removes the directory before it exits. Returns its pid, or -1.
pid_t collector_start(const Options *options, const Placement *placement, const RunDir *dir, int state_file,
                      int not_inherited);
