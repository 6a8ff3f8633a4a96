// deadlock.h: the search for a deadlock, and its finding.
#pragma once
#include "mpi/deadlock/edges.h"
#include "mpi/transport/time.h"

// For every turn of a wait that has lasted, without the lock. May release waits, or end the job.
void deadlock_watch(Wait *wait, Time now);

// A rank of a knot, as the searching rank saw it.
typedef struct {
  int rank;
  uint32_t clause;
  Generation generation;
} Participant;

// Asks the ranks where they are, and raises the finding. The first participant is this rank. Without the lock.
// Returns from a real deadlock only if another rank is reporting one.
void report_deadlock(const Participant *participants, size_t count, KnotKind kind);
bool deadlock_is_being_reported(void); // the job is about to end, or this rank is busy with a finding; needs the lock

Handler answer_edges_query;
Handler take_edges;
Handler answer_position_query;
Handler take_position;
Handler take_release;
