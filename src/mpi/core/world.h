// world.h: how far MPI has come in this process. dispatch/lifecycle.c keeps it up to date.
#pragma once
#include <stdbool.h>

typedef enum { PHASE_UNSTARTED, PHASE_RUNNING, PHASE_FINISHED } Phase;

typedef struct {
  Phase phase;        // of MPI_COMM_WORLD
  int sessions;       // that are open
  int rank, size;     // in MPI_COMM_WORLD
  int tag_limit;      // MPI_TAG_UB
  bool concurrent;    // several threads may be in MPI at once
  bool is_closed;     // the checks across ranks have ended, inside MPI_Finalize; later calls skip BY
  bool has_leftovers; // MPI is ending with a request or a window, whose memory the library still holds
} World;
extern World world;

// For a count that only MPI calls change. A locked instruction would be a good part of a short call's cost.
static inline int count_add(int *count, int more) {
  return __builtin_expect(world.concurrent, false) ? __atomic_add_fetch(count, more, __ATOMIC_ACQ_REL)
                                                   : (*count += more);
}

static inline bool library_is_usable(void) { return world.phase == PHASE_RUNNING || world.sessions > 0; }
