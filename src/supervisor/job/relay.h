// relay.h: in a job that may span nodes, one process on each node stands in for the collector. It gathers the node's
// journals into one in the shared directory, and copies the job's state back.
#pragma once
#include "supervisor/job/run_dir.h"
#include <sys/types.h>

// Takes over `state_file`, which is the node's, and `journal`, which lies in `job`. The relay removes the node's
// directory and exits once no supervisor there is left. Returns its pid, or -1.
pid_t relay_start(const RunDir *node, int state_file, const RunDir *job, int journal, int ranks);
// Makes the calling collector a relay to another, at the far end of `connection`. It passes on all that `dir` has held
// from the start, and returns once no supervisor is left.
void relay_over_network(const RunDir *dir, int state_file, int connection, int ranks);
