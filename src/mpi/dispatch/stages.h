// stages.h: the stages of a call, which dispatch.c runs in order.
#pragma once
#include "mpi/core/errors.h"
#include "mpi/core/events.h"

bool lifecycle_admit(Call *call); // false if the call is not to be made at all
void on_call_entered(Call *call);

void arguments_check(Call *call);
void note_conversion(Call *call); // the AFTER of a handle's conversion
void results_expect(Call *call);  // before the library's function runs
void results_record(Call *call, bool succeeded);
