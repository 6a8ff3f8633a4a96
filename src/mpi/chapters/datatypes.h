// datatypes.h: the functions that contracts/datatypes.def names.
#pragma once
#include "mpi/core/call.h"

void check_subarray(Call *call);
void check_darray(Call *call);
void commit_datatypes(Call *call); // all that the call names
void inherit_commit(Call *call);
void record_contents(Call *call);
void check_status(Call *call);

// These serve packing and unpacking alike.
void check_packing(Call *call);
int pack_data(Call *call);
