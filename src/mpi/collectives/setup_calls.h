// setup_calls.h: the constructors whose ranks are not those of one communicator. For the contract rows.
#pragma once
#include "mpi/core/call.h"

int create_among_group(Call *call);
int create_between_leaders(Call *call);

void check_setup_call(Call *call); // before BY, for a row marked COLLECTIVE
void check_finalize_call(Call *call);
