// environment.h: the functions that contracts/environment.def, bindings.def and newer.def name, beyond the core's.
#pragma once
#include "mpi/core/call.h"

// MPI_Alloc_mem's blocks come from the checked heap, with red zones, and start undefined.
int allocate_memory(Call *call);
int free_memory(Call *call);
void retain_attribute(Call *call);
void record_returned_errhandler(Call *call);
void mark_fortran_booleans(Call *call);
void note_unchecked_extension(Call *call);
