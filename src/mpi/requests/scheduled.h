// scheduled.h: MPI_Waitany, MPI_Waitsome and their tests under a schedule. Each index that they complete is a choice.
#pragma once
#include "mpi/schedules/choices.h"

int complete_as_scheduled(Call *call, int (*complete)(Call *call));
