// batches.h: decides which shadow bytes a fast path tests, and where.
// A failed test only sends the thread to the slow path, so a test may come early and may serve several accesses.
// Bytes that the trace has already tested or stored to are not tested again.
#pragma once
#include "runtime/arch/x86_64/emit/trace.h"

typedef struct {
  Rm operand; // in terms of the registers at the batch's position
  unsigned size;
} TestRange;

enum { MAX_TEST_RANGES = 16 };
typedef struct {
  unsigned position, count;
  bool stores; // fresh bytes are then defined at once, and are no failure
  bool alone;  // one load, on whose test nothing later relies: marks that concern only stores are no failure
  TestRange ranges[MAX_TEST_RANGES];
} Batch;

typedef struct {
  unsigned count;
  Batch list[MAX_POSITIONS];
  bool defines[MAX_POSITIONS]; // the store goes to a frame that this trace made, and needs no test
} Batches;

// Returns whether the second round of a loop needs fewer tests than the first.
bool batches_choose(const Trace *trace, Batches *batches);
// Whether the instruction has an access whose shadow could be anything but zero.
bool needs_test(const Instruction *instruction);
// Names the access of `later` with the registers as they are at `earlier`.
bool express_at(const Position *earlier, const Position *later, TestRange *range);
bool same_registers(Rm a, Rm b);
// Joins spans that touch or overlap, and returns how many are left.
unsigned ranges_join(TestRange *ranges, unsigned count);
