// context.h: ranks that make the same sequence of collective calls: those of a communicator, a window, a file or a
// persistent request. A flat rank numbers them from 0, through both groups of an intercommunicator.
#pragma once
#include "mpi/transport/channel.h"
#include "mpi/transport/communicator.h"

typedef struct CollectiveContext {
  uint64_t id;    // the same on all of them
  uint64_t calls; // how many this rank has begun
  Handle *comm;
  const Communicator *members;
  int size, flat_rank;
  int local_first, peers_first; // the flat ranks of rank 0 of its own group, and of the group that calls name
  StackId in_progress;          // the call that a thread is in
  LatestCall latest;
  bool edges_differ;      // its ranks disagree on its topology, which has been reported
  bool made_edges_differ; // likewise for what its latest call made
  struct CollectiveContext *next, **link;
} CollectiveContext;

// NULL where only local checks can be made.
static inline CollectiveContext *context_of(const Handle *scope) { return scope ? scope->collectives : NULL; }
CollectiveContext *context_new(const Call *call, Handle *handle); // for a handle that `call` has made
// For what the latest collective call of `parent` made. NULL if `parent` is.
CollectiveContext *context_derive(const CollectiveContext *parent);
void context_free(CollectiveContext *context);
const CollectiveContext *context_find(uint64_t id); // slow; needs the channel's lock
// Whether this rank is known not to have begun that call, on a context that it has or had lately. Likewise.
bool context_lacks_call(uint64_t id, uint64_t sequence);

int context_world_rank(const CollectiveContext *context, int flat_rank);
int context_rank(const CollectiveContext *context, int flat_rank); // within its own group
