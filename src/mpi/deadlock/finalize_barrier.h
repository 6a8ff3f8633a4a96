// finalize_barrier.h: the barrier after which none of the checker's messages is under way.
#pragma once
#include "mpi/deadlock/wait.h"

// Collective over the world. Returns once every rank has handled all that any rank had posted before it came here.
void finalize_barrier(Call *call);
Handler take_barrier_signal;
