// unordered_calls.h: calls of two threads that are each legal, but whose outcome depends on which comes first.
#pragma once
#include "mpi/core/call.h"

void check_other_probers(Call *call);
void check_other_setters(Call *call); // of an info key, an attribute or a name
