// inner_job.h: the commands that put a ranksan in front of a job which the program starts. Each function writes a
// CommandAnswer, and returns its size.
#pragma once
#include "supervisor/rank/processes.h"

// For a PROCESS_FRONT; it ends with the launcher's name. `run_dir` is this job's.
size_t inner_job_front(const Options *options, const char *run_dir, const Process *process, void *answer);
// For the workers of MPI_Comm_spawn. It holds no word if their program cannot be checked.
size_t inner_job_workers(const Options *options, const char *run_dir, const Process *process, const Record *spawn,
                         void *answer);
