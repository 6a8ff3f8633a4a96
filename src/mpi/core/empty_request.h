// empty_request.h: a generalized request that stands for no operation.
#pragma once
#include "mpi/core/library.h"

MPI_Request empty_request_start(void); // for MPI_Grequest_complete, then MPI_Wait
