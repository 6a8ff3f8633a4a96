// What the rest of the runtime and the layers ask of the translator, answered for a process that is all native.
#include "runtime/check/boundary.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/signals/signals.h"
#include "runtime/process/start/takeover.h"

THREAD_LOCAL Cpu cpu;
Lock translator_lock;

void takeover_prepare(void) {
  native_signal_stack_take();
  signals_start();
}

bool rs_library_enter_from(const char *call, Site *site, uintptr_t pc, uintptr_t sp, uintptr_t bp) {
  *site = (Site){pc, sp, bp, false, 0};
  return library_enter(call, pc, sp, bp);
}

// No trace begins, and no load or store is seen, so the layers ask none of the others.
bool rs_loop_trace_begin(size_t instructions) { return (void)instructions, false; }
void rs_loop_trace_resume(void) {}
void rs_loop_trace_end(void) {}
LoopVerdict rs_loop_trace_call(bool is_test) { return (void)is_test, (LoopVerdict){LOOP_UNPROVABLE}; }
bool rs_loop_memory_has_changed(const LoopTrace *loop) { return (void)loop, true; }
Synchronising rs_synchronising_of(uintptr_t pc, size_t size) { return (void)pc, (void)size, SYNCHRONISES_NOT; }

// Only translated code follows undefined values.
bool rs_any_argument_undefined(unsigned count) { return (void)count, false; }
bool rs_argument_undefined(unsigned index, size_t size, OriginId *origin) {
  return (void)index, (void)size, (void)origin, false;
}
