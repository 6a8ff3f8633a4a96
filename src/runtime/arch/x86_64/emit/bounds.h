// bounds.h: emits the actions that the plan of a function has for one of its instructions.
#pragma once
#include "runtime/arch/x86_64/emit/trace.h"
#include "runtime/bounds/function.h"

void emit_bounds_actions(Trace *trace, unsigned index);
// Call for each trace that repeats a loop. Returns whether the second round has cheaper tests than the first.
bool bounds_prefer_second_round(const Trace *trace);
// The check that the second round makes at this place of a round, if it compares `operand` with a copy of the bounds.
const BoundsCheck *bounds_copied_for(const Trace *trace, unsigned index, Rm *operand, const Range **bounds);
