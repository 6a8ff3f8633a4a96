// loops.h: how the addresses of a loop change from round to round, and how many rounds are left.
// The answers only decide which tests are left out, so a wrong one can hide a fault but never invent one.
#pragma once
#include "runtime/arch/x86_64/bounds/graph.h"

// In a counted loop, the last round's address lies (limit - counter + bias) * ratio * stride beyond the present one.
typedef struct {
  Rm limit; // a register or memory; with no base, its offset is the number itself
  int32_t bias, ratio;
  uint8_t counter, size;
  uint8_t stride; // a register, or NO_REG for 1
} Distance;

// An address that changes by the same amount in each round.
typedef struct {
  uint32_t loop;   // its header; NO_BLOCK if the address does not
  Rm at_header;    // the operand, in terms of the registers as a round begins
  uint32_t extent; // what a short inner loop adds to it, if `loop` is the one around that
  int64_t step;
  bool moves, has_constant_step;
  bool is_counted, is_counted_at_header;
  Distance distance, distance_at_header;
} Induction;

// Returns an entry for each node, for rs_private_free.
Induction *find_inductions(const Graph *graph);
Range code_of_loop(const Graph *graph, uint32_t loop);
