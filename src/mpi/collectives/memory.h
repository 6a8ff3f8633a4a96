// memory.h: what a collective does to this rank's memory.
#pragma once
#include "mpi/buffers/ownership.h"
#include "mpi/collectives/data_layout.h"

// Checks that its buffers are valid and apart. False after a finding.
bool data_layout_check_buffers(Call *call, DataLayout *data);
void data_layout_take_buffers(Owned **list, Call *call, const DataLayout *data); // after that check
void data_layout_mark_received(const DataLayout *data);                          // as wholly defined
