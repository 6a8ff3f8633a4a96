#include "runtime/check/boundary.h"

bool rs_library_enter(const char *call, const Site *site) { return library_enter(call, site->pc, site->sp, site->bp); }

void rs_library_leave(void) { this_thread.mpi_call = NULL; }
