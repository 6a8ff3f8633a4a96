// range_tests.h: one test before a loop, which stands for the shadow tests of its streams in many rounds.
// It finds each stream's plain range and how many rounds stay inside them all. In those rounds no byte can cease to be
// plain: the fast path stores only defined values, and whatever else might happen leaves the trace.
#pragma once
#include "runtime/arch/x86_64/emit/hot_loops.h"

// Between the first round and the second. Returns the displacement of the branch to the ordinary second round, if the
// loop is a ranged one; the positions that need no shadow test are then marked, until range_tests_end.
uint8_t *emit_range_tests(Trace *trace);
void range_tests_end(Trace *trace);
// At the start of the second round. Returns whether that can do without a guard.
bool emit_round_count(Trace *trace);
void emit_bounded_stream_test(Trace *trace, unsigned index); // before each instruction
