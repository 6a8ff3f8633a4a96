// epochs.h: which epochs may be open together, and what ending one completes. All of it needs the channel's lock.
#pragma once
#include "mpi/rma/window.h"

typedef enum {
  OPEN_FENCE = 1, // with calls in it
  OPEN_ACCESS = 2,
  OPEN_EXPOSURE = 4,
  OPEN_LOCK = 8,
  OPEN_LOCK_ALL = 16,
  OPEN_ANY = 31,
} OpenEpochs;

// False if one of those epochs is open, in which case `finding` says which.
bool epochs_are_closed(const Window *window, unsigned epochs, Finding *finding);
// Rejects the call, and releases the lock. Returns what the library makes of it.
int refuse_call(Call *call, Finding *finding);
// For MPI_MODE_NOSTORE: looks at the stores since the last fence, post, wait, unlock or sync.
void check_no_store(Window *window, Call *call);

// The peer's pending records end now. With END_AT_WAIT, updates end only with the target's MPI_Win_wait.
typedef enum { END_FETCHES, END_ALL, END_AT_WAIT } Ending;
void end_records(Window *window, Peer *peer, Ending ending);
void end_fetches(Window *window, Peer *peer, PendingAtOrigin *pending);
void release_buffers(Peer *peer, Call *call);

// For operations.c, which keeps the calls that have requests.
void operations_end_fetches(Window *window, Peer *peer);
void operations_release(Peer *peer, Call *call);
