// flush.h: empties the code cache once most of it is dead, so that code which keeps changing needs bounded memory.
// That takes a moment at which every thread is parked: it holds no address in the cache, nor of an exit or its data.
// A thread in the MPI library counts as parked, since it comes back through a lookup table or the dispatcher.
#pragma once
#include "runtime/translator/cache.h"

// One for each thread that is translated. The record outlives its thread, which leaves it parked.
typedef struct Parking {
  struct Parking *next;
  const Cpu *cpu;
  bool is_parked;
} Parking;
void parking_take(Parking *parking); // for the calling thread, which is then not parked

// A thread that is no longer parked must look at this before it takes an address from a block.
extern bool flush_is_due;
// Parks the thread until the cache is empty, or until that has been given up for now. No lock may be held.
void flush_when_all_are_parked(void);
void flush_note_dead_translation(size_t blocks); // of how many in all; needs the translator's lock
