// party.h: ranks that make the same sequence of collective calls: those of a communicator, a window, a file or a
// persistent request. A position numbers them from 0, through both groups of an intercommunicator.
#pragma once
#include "mpi/peers/channel.h"
#include "mpi/peers/communicator.h"

typedef struct Party {
  uint64_t id;    // the same on all of them
  uint64_t calls; // how many this rank has begun
  Handle *comm;
  const Communicator *members;
  int size, position;
  int local_first, peers_first; // the positions of rank 0 of its own group, and of the group that calls name
  StackId in_progress;          // the call that a thread is in
  bool edges_differ;            // its ranks disagree on its topology, which has been reported
  bool made_edges_differ;       // likewise for what its latest call made
  struct Party *next, **link;
} Party;

// NULL where only local checks can be made.
static inline Party *party_of(const Handle *scope) { return scope ? scope->state[SLOT_COLLECTIVES] : NULL; }
// For what the latest collective call of `parent` made. NULL if `parent` is.
Party *party_derive(const Party *parent);
void party_free(Party *party);
const Party *party_find(uint64_t id); // slow; needs the channel's lock

int party_world_rank(const Party *party, int position);
int party_rank(const Party *party, int position); // within its own group

static inline uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}
