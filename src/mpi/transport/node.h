// node.h: the memory that the job's ranks on one node share. Whoever can open the same file is on the same node.
#pragma once
#include "mpi/transport/time.h"
#include <stdbool.h>
#include <stddef.h>

// Gives this rank a zeroed part of `bytes` bytes, a multiple of the page size. If that fails, no rank is near it.
void node_open(uint64_t job, size_t bytes);
bool node_seal(void); // once every rank has opened it; returns whether all ranks are near
void node_close(void);
void *node_part(int rank); // NULL unless that rank is near

// Whether another of the job's threads has lately asked this on the caller's core; true if unknown. Any thread may
// call.
bool node_core_is_shared(Time now);
