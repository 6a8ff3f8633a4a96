// variables.h: checks a call's arguments against the variables that the program declared. False after a finding.
#pragma once
#include "mpi/buffers/buffer.h"

void typecheck_call(Call *call);
bool typecheck_buffer(Call *call, const Buffer *buffer, Range span, bool written);
bool typecheck_array(Call *call, Name name, Range range, bool written);
