// counters.h: how often each slow path was taken, for RANKSAN_DEBUG=counts. Threads may lose a few counts to each
// other.
#pragma once
#include "runtime/translator/cache.h"

#define COUNTERS(X) \
  X(FAST_PATHS, "fast paths made") \
  X(SLOW_PATHS, "slow paths made") \
  X(INSTRUCTIONS_TRANSLATED, "instructions translated") \
  X(LINKS, "branches linked") \
  X(LOOKUP_MISSES, "lookup misses") \
  X(STEPS, "rules applied on the slow path") \
  X(INLINE_CACHES, "inline caches made") \
  X(LARGE_FRAMES, "large frames marked") \
  X(DIRTY_TRAMPOLINES, "trampolines entered with undefined registers") \
  X(BOUNDS_MISSES, "failed tests of array bounds") \
  X(RANGED_LOOPS, "loops given range tests") \
  X(LOOP_VISITS, "exits from hot loops") \
  X(FLOAT_TRAPS, "invalid-operation traps") \
  X(FLOAT_EXITS, "exits about NaNs") \
  X(NAN_STEPS, "instructions that passed on the tags of NaNs") \
  X(SYSCALLS, "system calls") \
  X(LOW_ADDRESSES, "traces turned to the general form") \
  X(WILD_ADDRESSES, "tests of addresses that have no shadow") \
  X(CODE_CHANGES, "changes of generated code") \
  X(FLUSHES, "flushes of the code cache")

typedef enum {
#define X(id, text) COUNTER_##id,
  COUNTERS(X)
#undef X
      COUNTER_KINDS
} Counter;

extern bool counting;
extern uint64_t counters[COUNTER_KINDS];
#define COUNT(counter, amount) (UNLIKELY(counting) ? (void)(counters[counter] += (amount)) : (void)0)

void counters_start(void);
void count_step(const Exit *step); // only while counting
void counters_print(void);
