// granularity.h: how exactly the owner's accesses to a window are followed. Private to this folder.
//
// A loop that sweeps a large window would pay for every byte. But only the bytes that other ranks access while the
// owner is at work in the window can race, and those are always followed finely. Once that set has long stayed the
// same, the rest is followed coarsely: one touch stands for a whole chunk. A race there is then undecided, and ends
// that.
#pragma once
#include "mpi/rma/races/pattern.h"

typedef struct {
  Range memory;                             // empty for a dynamic window, which is always followed finely
  uint64_t *fine;                           // a bit for each granule of it that other ranks access
  bool is_accessed;                         // by another rank, ever
  uint64_t touches, fine_touches;           // in this segment; how many of them are followed one by one
  uint64_t stable_touches, stable_segments; // since `fine` last grew
} Granularity;

Granularity granularity_for(Range memory);
void granularity_free(Granularity *granularity);
void granularity_note_remote_access(Granularity *granularity);
void granularity_end_segment(Granularity *granularity);

bool granularity_is_fine(const Granularity *granularity, const Pattern *bytes);
void granularity_keep_fine(Granularity *granularity, const Pattern *bytes);

// Counts a touch. Returns the chunk that it stands for, or an empty range if it must be followed exactly.
Range granularity_touch(Granularity *granularity, Range touched);
// The first run of `within` that need not be followed finely; empty if there is none.
Range granularity_next_coarse(const Granularity *granularity, Range within);
