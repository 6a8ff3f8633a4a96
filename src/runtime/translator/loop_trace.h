// loop_trace.h: the dispatcher's side of rs_loop_trace_begin. Each is about the calling thread.
//
// A thread is stepped by keeping SLOT_SIGNAL_PENDING set, so that every guard leaves the cache, and by running each
// instruction from its PATH_SINGLE, which has no guard. Other threads, and this one at other times, pay nothing.
#pragma once
#include "runtime/translator/backend.h"

bool loop_trace_is_stepping(void);
void loop_trace_abandon(void); // something has happened that the trace cannot follow

typedef enum {
  STEP_NO_MORE,     // go on as usual
  STEP_INSTRUCTION, // run just this one
  STEP_SYSCALL,     // make it, since it would not begin with the bit set, and go on stepping at `next_pc`
} StepKind;
// Notes what the instruction at registers->pc is about to do.
StepKind loop_trace_step(const Registers *registers, uintptr_t *next_pc);
