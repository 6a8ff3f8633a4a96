// events.h: what the lower folders tell those above them. dispatch/events.c defines each as plain calls, in order.
// All of them run inside the program's MPI call.
#pragma once
#include "mpi/core/handles.h"

typedef struct Buffer Buffer;

// A new record of any kind but requests and messages. call->scope is the parent communicator, if there is one.
// The communicator of MPI_Comm_idup (the call has ARG_request) must not be used until that request completes.
void on_handle_made(Call *call, Handle *handle);
void on_handle_adopted(Handle *handle); // the program uses a handle whose making was not seen
void on_handle_dropped(Handle *handle); // the last reference to the record is gone

// The library will use a buffer that is not empty and lies in valid memory. False after a finding.
bool on_buffer_used(Call *call, const Buffer *buffer, Range span, bool written);
// Likewise for any other memory that an argument points to: an 8-byte output, or a longer array or status.
bool on_array_used(Call *call, Name name, Range range, bool written);
void on_buffer_received(const Buffer *buffer, int64_t bytes);

void on_idle(void); // now and then in a wait or a test, without the channel's lock
