// errors.h: the functions of the rows that deal with error handlers.
// The program's MPI_ERRORS_ARE_FATAL is replaced by a handler of ours, so that the report is out before the job ends.
#pragma once
#include "mpi/core/handles.h"

int pass_errhandler(Call *call); // BY, for a call that takes `errhandler`
int get_errhandler(Call *call);
int free_errhandler(Call *call);
void catch_fatal_errors(MPI_Comm comm); // for one that inherits no handler

// ---- For dispatch/ ----

extern bool job_is_ending;
extern THREAD_LOCAL int error_passed_on; // the call must return it, though MPICH 5 says success once a handler has run
void errors_start(void);
void errors_conclude(Call *call, int code);
void catch_errors_of(Handle *handle); // a new window or file
void errors_finish(void);
