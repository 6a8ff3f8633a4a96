// dump.h: prints a translation. RANKSAN_DEBUG=block:0x401a30 picks the traces that hold that address, as the process
// or the module's file has it. RANKSAN_DEBUG=perf names every trace for the profiler of that name.
#pragma once
#include "runtime/arch/x86_64/emit/trace.h"

void dump_if_asked(const Trace *trace, const uint8_t *hot_start, const uint8_t *cold_start);
