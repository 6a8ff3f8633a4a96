// hot_loops.h: decides which loops have range tests, and learns the plain ranges that those need.
// What it decides changes only the speed: the emitted tests are exact by themselves.
#pragma once
#include "runtime/arch/x86_64/emit/streams.h"

typedef enum {
  LOOP_COUNTING, // its rounds, and how often it is entered
  LOOP_RANGED,
  LOOP_ORDINARY, // every round tests the shadow
} LoopStage;

// Belongs to one translation of the loop.
typedef struct HotLoop {
  Block *block;
  LoopFacts facts; // the block's, as they were then
  Streams streams;
  // The emitted code counts in these. It leaves the cache when the countdown of rounds or failures passes zero.
  int64_t *entries, *countdown;
  unsigned failures; // visits in a row that learnt too little
} HotLoop;

// For a trace that repeats a loop. NULL if it is to be an ordinary one.
HotLoop *hot_loop_for(const Trace *trace);
static inline bool is_dropped(const HotLoop *loop, unsigned stream) { return loop->facts.dropped >> stream & 1; }
// Whether the stream is taken to begin at the start of its object, so that its index alone tells whether it is inside.
static inline bool is_judged_by_index(const HotLoop *loop, unsigned stream) {
  return loop->streams.list[stream].has_fixed_base && !(loop->facts.shifted >> stream & 1);
}
