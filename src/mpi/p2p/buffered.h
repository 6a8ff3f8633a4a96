// buffered.h: the space that the program attaches for buffered sends.
#pragma once
#include "mpi/p2p/header.h"

// These three need the lock.
void buffered_check_space(Call *call, const Buffer *message, const Handle *comm); // before the library sees it
// Counts the message's space as taken until its ack comes. False if no ack is wanted.
bool buffered_occupy(Dependency receiver, const Buffer *message);
void buffered_ack(const Ack *ack);

void buffered_await_space(Call *call); // after MPI_Bsend

// ---- For the rows ----

void buffer_attached(Call *call);
int detach_buffer(Call *call);
void other_buffer_attached(Call *call); // to a communicator or a session

// ---- For the address that a detach returns through a void pointer ----

void check_address_output(Call *call);
void mark_address_output(Call *call);

void detach_buffer_at_finalize(Call *call);
