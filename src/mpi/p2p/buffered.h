// buffered.h: the space that the program attaches for buffered sends.
#pragma once
#include "mpi/p2p/header.h"

// These three need the lock.
void buffered_check_space(Call *call, const Buffer *message, const Handle *comm); // before the library sees it
// Counts the message's space as taken until its ack comes. False if no ack is wanted.
bool buffered_occupy(Dependency receiver, const Buffer *message, const Handle *comm);
void buffered_ack(const Ack *ack);

void buffered_await_space(Call *call); // after MPI_Bsend

// ---- For the rows ----

// These serve the process's buffer, a session's and a communicator's.
void buffer_attached(Call *call);
int flush_buffer(Call *call);
int detach_buffer(Call *call);
int start_flush(Call *call);

// ---- For the address that a detach returns through a void pointer ----

void check_address_output(Call *call);
void mark_address_output(Call *call);

void detach_buffer_at_finalize(Call *call);
