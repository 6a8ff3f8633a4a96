// subscripts.h: emits the tests of subscripts against their bounds, but for those that the trace has made already.
#pragma once
#include "runtime/arch/x86_64/emit/trace.h"
#include "runtime/bounds/function.h"

void subscripts_begin_trace(void);
bool subscripts_need_tests(const Trace *trace, unsigned index, const BoundsCheck *check);
bool subscripts_need_cells(const BoundsCheck *check);
// It overwrites `scratch`. If it needs the thread's cells, `cells` holds their address.
void emit_subscript_tests(Trace *trace, unsigned index, const BoundsCheck *check, Reg scratch, Reg cells,
                          const uint8_t *failed);
