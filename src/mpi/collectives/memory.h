// memory.h: what a collective does to this rank's memory.
#pragma once
#include "mpi/buffers/ownership.h"
#include "mpi/collectives/plan.h"

// Checks that its buffers are valid and apart. False after a finding.
bool plan_check_buffers(Call *call, Plan *plan);
void plan_take_buffers(Owned **list, Call *call, const Plan *plan); // after that check
void plan_mark_received(const Plan *plan);                          // as wholly defined
