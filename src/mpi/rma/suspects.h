// suspects.h: lets the ranks of a window explain the NaNs that they find in it. Both need the channel's lock.
#pragma once
#include "mpi/buffers/nans.h"
#include "mpi/rma/window.h"

void suspects_tell(void); // before another rank can see what this one has stored or put; only if rs_nans_unfollowed
Handler take_rma_suspect;
