// lifecycle.h: the functions of the rows that start and end MPI.
#pragma once
#include "mpi/core/call.h"

void prepare_world(Call *call);
void check_world_runs(Call *call);
void start_world(Call *call);
int finish_world(Call *call);
void start_session(Call *call);
int finish_session(Call *call);
int abort_job(Call *call);
