// volatile_code.h: a translation of code that may change begins by comparing that code with what it was made from.
#pragma once
#include "runtime/arch/x86_64/emit/trace.h"

// Must come first in a trace that has just been selected. If the code differs, the thread goes on in the `older`
// translation of that path, which also compares; or else to the dispatcher.
void emit_code_comparison(Trace *trace, CodeSpan span, EntryPoint path, const uint8_t *older);
// Whether another thread has changed the code since, so that the translation may be a mixture.
bool code_has_changed(const Trace *trace);
