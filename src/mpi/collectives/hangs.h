// hangs.h: a blocking collective that has been reported may never return. Inside the library a rank can prove nothing,
// so such a call gets a time limit.
#pragma once
#include "mpi/collectives/data_check.h"

int call_real_unless_hung(const DataCheck *data_check, Call *call); // after its check
