// streams.h: the accesses of a trace that repeats a loop, as far as their addresses are known for all its rounds.
#pragma once
#include "runtime/arch/x86_64/emit/trace.h"

typedef struct {
  Rm operand;    // in terms of the registers as a round begins, unless it has `bounds`
  uint32_t size; // with the accesses that differ from it only by a small displacement
  // It moves evenly: by `step` bytes in each round, or by `step` times the register `stride`.
  int32_t step;
  uint8_t stride;
  bool is_late; // the round has added the stride before the access
  // Or else each round tests it against its object's bounds, which lie here in thread storage.
  const Range *bounds;
  bool has_fixed_base;
} Stream;

enum { MAX_STREAMS = 16, NO_STREAM = MAX_STREAMS };
typedef struct {
  Stream list[MAX_STREAMS];
  unsigned count;
  uint8_t of_position[MAX_TRACE]; // within a round
  int32_t steps[NO_REG];          // what a round adds to each register, where that is a constant; else 0
  uint8_t strides[NO_REG];        // or the register that it adds; else NO_REG
} Streams;

void streams_find(const Trace *trace, Streams *streams);
