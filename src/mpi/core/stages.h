// stages.h: the stages of a call, which dispatch.c runs in order. Private to the core and its chapters.
#pragma once
#include "mpi/core/observer.h"

typedef enum {
  PHASE_UNSTARTED,
  PHASE_RUNNING,

  PHASE_FINISHED,
} Phase;
extern Phase phase;           // of MPI_COMM_WORLD
extern bool observers_closed; // Observer.finishing has run

// lifecycle.c. False if the call is not to be made at all.
bool lifecycle_admit(Call *call);
bool library_is_usable(void);

// arguments.c and results.c
void arguments_check(Call *call);
void note_conversion(Call *call); // the AFTER of a handle's conversion
void results_expect(Call *call);  // before the library's function runs
void results_record(Call *call, bool succeeded);

// errors.c
void errors_start(void);
void errors_conclude(Call *call, int code);
extern bool job_is_ending;
extern THREAD_LOCAL int error_passed_on; // the call must return it, though MPICH 5 says success once a handler has run

// handles.c
void handles_start(void);
void handle_freeing(Call *call, Handle *handle);
void handles_report_leaks(HandleKind first, HandleKind end);
