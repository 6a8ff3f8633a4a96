// stack.h: emits the changes to the shadow of the stack: pushed bytes become defined, and dead frames fresh.
#pragma once
#include "runtime/arch/x86_64/emit/spill.h"

// Around the instruction at `index`.
void emit_stack_before(Trace *trace, unsigned index);
void emit_stack_last(Trace *trace, unsigned index); // after any test, since it may change the stack pointer
void emit_stack_after(Trace *trace, unsigned index);
// Marks what has died so far. Needed before any test or exit at `index`.
void emit_dead_stack(Trace *trace, unsigned index);
// Defines bytes that the instruction at `index` is about to store, without looking.
void emit_define(Trace *trace, unsigned index, Rm operand, size_t size);
