// flags.h: order that ranks pass on through flags in shared windows. Any thread may call, a TouchHook too.
//
// The store that sets a flag need not be recognised. Instead each rank keeps its latest time where its neighbours, the
// ranks that it shares a window with, can read it. One that has read a flag then learns the present times of them all,
// before it next uses its clock. That errs towards "ordered".
#pragma once
#include "mpi/ordering/clock.h"

// What a rank shows its neighbours, in shared memory.
typedef struct {
  int64_t own, heard; // the latest time at which it has accessed a window, and the latest of any other rank's
  int64_t is_blind;   // some neighbour may read flags unseen
} ShownTimes;

typedef struct {
  ShownTimes *shown; // NULL until this rank has a shared window
  bool was_read;     // and the times have yet to be learnt
} Flags;
extern Flags flags;

void flags_add_neighbour(int rank, ShownTimes *shown); // this rank first; from a function call only
void flags_close(void);
void flags_note_read(void);
void flags_learn(void);
void flags_go_blind(void); // this rank sees loads no longer
void flags_raise(int64_t *shown, int64_t time);

static inline bool flags_are_seen(void) {
  return flags.shown && !__atomic_load_n(&flags.shown->is_blind, __ATOMIC_RELAXED);
}

static inline void flags_catch_up(void) {
  if (UNLIKELY(__atomic_load_n(&flags.was_read, __ATOMIC_RELAXED))) flags_learn();
}

static inline void flags_show(Timestamp segment) {
  if (UNLIKELY(flags.shown)) flags_raise(&flags.shown->own, segment.time);
}
