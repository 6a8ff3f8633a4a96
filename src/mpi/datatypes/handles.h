// handles.h: the records of datatype handles. A predefined datatype is never the program's to free, whoever returns it.
#pragma once
#include "mpi/core/handles.h"

Handle *datatype_made(Call *call, Word value); // as handle_made
void datatype_adopt(Handle *handle);           // for one whose making was not seen, which counts as committed
