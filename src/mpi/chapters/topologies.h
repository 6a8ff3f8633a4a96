// topologies.h: the functions that contracts/topologies.def names.
#pragma once
#include "mpi/core/call.h"

int grid_dimensions(const Call *call); // of its communicator; 0 if that is no grid
Word sum_of(const int *counts, int length);
static inline bool has_weights(const int *weights) { return weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY; }

void require_grid(Call *call);
void check_grid(Call *call);
void check_coordinates(Call *call);
void check_direction(Call *call);
void check_graph(Call *call);
void check_distributed_graph(Call *call);
int create_distributed_graph(Call *call);
