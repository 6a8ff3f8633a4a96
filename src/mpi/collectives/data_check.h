// data_check.h: the check of a collective that moves data. It matches type signatures, and carries undefined bits.
//
// Each rank adds to the balance a hash of every block that it sends, weighted by sender and receiver, and subtracts one
// for every block that it expects. A sum of zero ends the matter. Otherwise, or if undefined bytes are on their way,
// each rank sends the details of a block (its signature and undefined bits) to the rank that gets it.
#pragma once
#include "mpi/buffers/undefined.h"
#include "mpi/collectives/consistency.h"
#include "mpi/collectives/data_layout.h"

typedef struct {
  ConsistencyCheck check;
  DataLayout *data;
  Undefined *outgoing; // by block; NULL if all is defined
  Undefined *incoming;
} DataCheck;

DataCheck *data_check_new(Call *call, const CollectiveContext *context, DataLayout *data);
void data_check_state_arguments(DataCheck *data_check, const Call *call); // from the call that made the layout
void data_check_load(DataCheck *data_check, Call *call); // notes what is undefined in the data as it is now
void data_check_deliver(const DataCheck *data_check);    // marks the undefined bits of what was received

// In bytes, to or from another rank.
int64_t data_layout_largest_block(const DataLayout *data, const CollectiveContext *context);
