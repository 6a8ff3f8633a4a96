// race_tests.h: the second copy of the program's code, which also tests for data races. A thread runs it while
// SLOT_RACING is set: every guard of the first copy then fails, and leads here. Calls and returns lead back there.
#pragma once
#include "runtime/arch/x86_64/emit/spill.h"

bool has_racing_copy(uintptr_t pc);
// Returns cold code for a guard of the first copy that has failed. Without SLOT_RACING it goes on at `otherwise`.
const uint8_t *emit_way_to_racing_copy(Trace *trace, const Spill *spill, const uint8_t *otherwise);

void race_tests_plan(const Trace *trace);
void emit_race_tests(Trace *trace, unsigned index);
