// relay.h: the way between all other ranks, through the library. All of it needs the channel's lock.
#pragma once
#include "mpi/core/library.h"
#include "mpi/transport/packet.h"

void relay_open(MPI_Comm comm); // a private one, which it frees at the end
void relay_close(void);
Packet *relay_reserve(int rank, size_t body);
void relay_send(int rank);
void relay_flush(void);                   // hands the library all that was kept back
bool relay_drain(PacketHandler *handler); // returns whether anything had arrived
bool relay_is_pausing(void);              // it is best not drained by a call that need not wait; needs no lock
