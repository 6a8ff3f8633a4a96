// spawn.h: puts a ranksan in front of each program that MPI_Comm_spawn and MPI_Comm_spawn_multiple start.
#pragma once
#include "mpi/core/call.h"

int spawn_workers(Call *call);
