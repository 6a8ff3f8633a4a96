// status_fields.h: MPI 4.1's calls that read or write one field of a status, as an assignment would.
#pragma once
#include "mpi/core/call.h"

typedef enum { STATUS_SOURCE, STATUS_TAG, STATUS_ERROR } StatusField; // the row's variant

void note_field_read(Call *call);
void check_field_writable(Call *call);
void note_field_written(Call *call);
