// mismatch.h: the finding for two ranks whose common arguments differ.
#pragma once
#include "mpi/collectives/consistency.h"

// False if they agree. Otherwise `finding` is ready for consistency_raise.
bool find_mismatch(const ConsistencyCheck *check, const CommonArguments *other, Finding *finding);
