// guard.h: a red zone behind window memory that the library mapped, where the heap has none. Any thread may call.
#pragma once
#include "mpi/core/call.h"

typedef struct Guard Guard;

Guard *guard_new(Range memory, Call *call); // NULL if it needs none, or can have none
void guard_free(Guard **guard);
