// threading.h: from which threads the program may call MPI. Private to the core.
#pragma once
#include "mpi/core/call.h"

void threading_start(int level, Related start); // on the thread that started MPI
void threading_allow_all(void);
bool threading_is_exclusive(void); // no other thread than the calling one may call MPI
void threading_enter(Call *call);
void threading_leave(const Call *call);
void threading_check_finalize(Call *call);
