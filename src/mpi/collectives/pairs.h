// pairs.h: arguments of a constructor that need not be the same everywhere, but that each pair of ranks must agree on.
#pragma once
#include "mpi/collectives/consistency.h"

// As consistency_new. A call that has such arguments also compares them, and a difference is a finding.
ConsistencyCheck *pairs_check_new(Call *call, const CollectiveContext *context);
