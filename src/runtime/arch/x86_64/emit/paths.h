// paths.h: emits the fast or the slow path of a trace that has been selected.
#pragma once
#include "runtime/arch/x86_64/emit/spill.h"

// Leaves for the slow path if any of `slots` is dirty, or for the dispatcher if this is the slow path.
void emit_guard(Trace *trace, const Position *position, SlotSet slots);
// Returns true if the trace ends in a call whose landing must follow at once.
bool emit_path(Trace *trace);
// Cold code that restores what was spilled and goes on in the slow path.
const uint8_t *emit_jump_to_slow_path(Trace *trace, const Spill *spill);
