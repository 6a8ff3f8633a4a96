// exchange.h: the agreement of a collective that moves data. It matches type signatures, and carries undefined bits.
//
// Each rank adds to the tally a hash of every block that it sends, weighted by sender and receiver, and subtracts one
// for every block that it expects. A sum of zero ends the matter. Otherwise, or if undefined bytes are on their way,
// each rank sends a parcel to each rank that gets data from it.
#pragma once
#include "mpi/buffers/undefined.h"
#include "mpi/collectives/agreement.h"
#include "mpi/collectives/plan.h"

typedef struct {
  Agreement agreement;
  Plan *plan;
  Undefined *outgoing; // by block; NULL if all is defined
  Undefined *incoming;
} Exchange;

Exchange *exchange_new(Call *call, const Party *party, Plan *plan);
void exchange_state_terms(Exchange *exchange, const Call *call); // from the call that made the plan
void exchange_load(Exchange *exchange, Call *call);              // notes what is undefined in the data as it is now
void exchange_deliver(const Exchange *exchange);                 // marks the undefined bits of what was received

int64_t plan_largest_block(const Plan *plan, const Party *party); // in bytes, to or from another rank
