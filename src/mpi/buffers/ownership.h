// ownership.h: the buffers of pending operations. Any thread may call.
// Until a buffer is released, this module reports a store into it, a load from one that is being written, its being
// freed, the end of its stack frame and, at --level=calls, a changed send buffer. buffer_check reports a second
// operation on it. Each owned buffer gets one finding at most.
#pragma once
#include "mpi/buffers/buffer.h"

typedef struct Owned Owned; // a list of one operation's buffers; NULL is empty

// `call` starts the operation. The buffer's datatype is held until the release.
void ownership_take(Owned **list, Call *call, const Buffer *buffer, Access access);
// `call` completed the operation; NULL if nobody can tell when it completes, as after MPI_Request_free.
// Empties the list. Returns false if memory of it was freed or went out of scope: do not mark that as received.
bool ownership_release(Owned **list, Call *call);

// ---- For the core ----

bool ownership_check_unowned(Call *call, const Buffer *buffer, Access access); // false after a finding
void ownership_check_frames(Call *call);                                       // at the start of every call
void ownership_restore_marks(void);                                            // at its end
