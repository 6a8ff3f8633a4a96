// placement.h: where in a job this process stands, as its launcher's environment tells before MPI starts.
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  bool launched; // otherwise this is rank 0 of 1
  int rank, ranks;
  bool size_is_unknown; // `ranks` is only the least that it can be
  bool many_nodes;      // or perhaps so
  int daemon;           // the launcher's process on this node, if it is known
  uint64_t job;         // the same on every rank of the job, and on no other job that runs now
} Placement;

Placement placement_find(void);                      // of the innermost launcher, if one runs inside another
uint64_t placement_node(const Placement *placement); // tells the nodes of a job apart
