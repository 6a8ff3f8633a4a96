// flow.h: emits the program's own instructions, and the ways from one trace to another.
//
// The program's stack holds its own return addresses. A call also pushes its cache address, which the callee's entry
// drops again, and a return goes through the lookup table to just that address: so the processor predicts it.
#pragma once
#include "runtime/arch/x86_64/emit/spill.h"

// Returns true after a call whose landing has just been emitted: the next trace in this chunk can follow it directly.
bool emit_instruction(Trace *trace, unsigned index);
void emit_branch_to(Chunk *chunk, Emitter *e, Condition condition, uintptr_t pc, EntryPoint entry);
// The code that leads from the entry point of a call, a return or a jump to the fast path, which must follow.
void emit_branch_entry(Chunk *chunk, uintptr_t pc, EntryPoint entry);
