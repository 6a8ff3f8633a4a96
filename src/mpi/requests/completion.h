// completion.h: MPI_Wait, MPI_Test, MPI_Request_get_status, and their forms for arrays.
#pragma once
#include "mpi/requests/registry.h"

// A row's VARIANT is one of each.
typedef enum { FOR_ONE, FOR_ALL, FOR_ANY, FOR_SOME, QUORUM_BITS = 3 } Quorum;
typedef enum { BY_WAITING = 0, BY_TESTING = 4, BY_INSPECTING = 8 } Manner;

int complete_requests(Call *call);
bool test_in_vain(Call *call); // REPEAT; in polling.c
bool trace_test(Call *call);   // as on_traced_call; false for other functions
