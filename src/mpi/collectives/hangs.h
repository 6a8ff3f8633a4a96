// hangs.h: a blocking collective that has been reported may never return. Inside the library a rank can prove nothing,
// so such a call gets a time limit.
#pragma once
#include "mpi/collectives/exchange.h"

int call_real_unless_hung(const Exchange *exchange, Call *call); // after its agreement
