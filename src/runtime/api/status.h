// status.h: how an MPI call that waits answers `ranksan --status`. Both are about the calling thread.
#pragma once
#include "record/status.h"
#include "runtime/api/api.h"

EXPORT bool rs_status_wants_waits(void); // true once for each time that the user asks
EXPORT void rs_status_post(StackId stack, const StatusCall *call);
