// partitioned.h: partitioned sends and receives.
#pragma once
#include "mpi/deadlock/wait.h"

Answerer has_reached_round;
Handler take_partition_nans;

// ---- BY functions ----

int init_partitioned(Call *call);
int mark_partitions_ready(Call *call);
int test_partition(Call *call);
