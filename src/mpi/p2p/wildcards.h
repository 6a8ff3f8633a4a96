// wildcards.h: receives and probes from MPI_ANY_SOURCE under a schedule. Call these only if schedule.is_on.
// A forced one names its source, to the library and to the checker alike.
#pragma once
#include "mpi/p2p/matching.h"
#include "mpi/schedules/choices.h"

// For every receive and probe, once it has its envelope. A wildcard gets a record, and may get another source.
void wildcard_begin(Call *call, PostedReceive *posting, const Members *senders);
// It has ended, with that message or with none. `may_wait` is false while the channel's lock is held.
void wildcard_end(Call *call, PostedReceive *posting, const ArrivedHeader *arrival, bool may_wait);

// Each start of a persistent receive from MPI_ANY_SOURCE is a wildcard of its own.
typedef struct PersistentWildcard PersistentWildcard;
PersistentWildcard *wildcard_keep(Call *call); // once MPI_Recv_init has succeeded
// In place of wildcard_begin. It may change the request's handle.
void wildcard_restart(Call *call, PostedReceive *posting, const Members *senders, PersistentWildcard *kept);
void wildcard_free(PersistentWildcard *kept);
