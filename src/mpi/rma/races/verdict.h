// verdict.h: turns what a search of the history finds into findings. Private to src/mpi/rma/races.
#pragma once
#include "mpi/rma/races/exposure.h"

void exposure_search(Exposure *exposure); // needs the exposures' lock
