// sendrecv.h: MPI_Sendrecv, MPI_Isendrecv and their forms that replace.
#pragma once
#include "mpi/core/call.h"

int send_and_receive(Call *call); // BY
