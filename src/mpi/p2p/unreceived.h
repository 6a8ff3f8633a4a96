// unreceived.h: once all ranks are in MPI_Finalize, each tells the senders of the headers that it still has, and they
// report.
#pragma once
#include "mpi/transport/channel.h"

void report_unreceived_messages(Call *call); // collective over the world
Handler take_unreceived;
