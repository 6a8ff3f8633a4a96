// bounds.h: emits the actions that the plan of a function has for one of its instructions.
#pragma once
#include "runtime/arch/x86_64/emit/trace.h"

void emit_bounds_actions(Trace *trace, unsigned index);
// Call for each trace that repeats a loop. Returns whether the second round has cheaper tests than the first.
bool bounds_prefer_second_round(const Trace *trace);
