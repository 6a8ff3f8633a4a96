// communicator.h: what a communicator is to the whole job. It never changes once made, so any thread may read it.
#pragma once
#include "mpi/core/handles.h"

// The world ranks of a group's members. Evenly spaced ones, as in most communicators, take no table.
typedef struct {
  int count, first, stride;
  int *table;
} Members;

static inline int member_at(const Members *members, int rank) {
  return members->table ? members->table[rank] : members->first + rank * members->stride;
}

typedef struct Communicator {
  uint64_t id;   // the same on all its members, in both groups; never 0, and never used again
  Members local; // its own group
  Members peers; // those that a message can name: the remote group of an intercommunicator, else the same as `local`
  uint64_t duplicates; // made of it so far; only communicator.c reads it
} Communicator;

// There from on_handle_made on, and for as long as the Handle is held.
// NULL where only local checks can be made: a member lies outside the world, or its making was not seen. That is so
// on all of its members alike, and the report is then marked incomplete when it is used.
const Communicator *communicator_of(const Handle *comm);

// False if a member lies outside the world. The table is for members_free.
bool members_of_group(MPI_Group group, Members *members);
void members_free(Members *members);

Communicator *communicator_new(Call *call, const Handle *handle); // collective; NULL as above
void communicator_free(Communicator *communicator);               // takes NULL too
