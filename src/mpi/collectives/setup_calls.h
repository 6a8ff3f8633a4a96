// setup_calls.h: the constructors whose ranks are not those of one communicator. For the contract rows.
#pragma once
#include "mpi/core/call.h"

int create_among_group(Call *call);
int create_between_leaders(Call *call);
