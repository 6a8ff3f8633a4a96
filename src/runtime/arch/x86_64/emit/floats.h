// floats.h: emits what finds NaNs. Most traces rely on the trap, and get nothing but one more bit in their guard.
#pragma once
#include "runtime/arch/x86_64/emit/spill.h"

// Sets trace->relies_on_trap and trace->tests_results.
void floats_choose(Trace *trace);
// For the failed guard of a trace that relies on the trap, while the flags are free: arms it, if that was the cause.
// Returns where the guard is to branch.
const uint8_t *emit_arming(Trace *trace, const Spill *spill, const uint8_t *otherwise);
void emit_floats_entry(Trace *trace);                // just after its guard
void emit_format_test(Trace *trace, unsigned index); // before its rule, which takes the tags off what it pops
// Around the instruction at `index`.
void emit_floats_before(Trace *trace, unsigned index);
void emit_floats_after(Trace *trace, unsigned index);
// Where an indirect branch arrives: notes the arguments of a call into libm.
void emit_math_entry(Chunk *chunk, uintptr_t pc, bool by_jump);
