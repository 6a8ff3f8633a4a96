// pairs.h: arguments of a constructor that need not be the same everywhere, but that each pair of ranks must agree on.
#pragma once
#include "mpi/collectives/agreement.h"

// As agreement_new. A call that has such arguments also compares them, and a difference is a finding.
Agreement *pairs_agreement_new(Call *call, const Party *party);
