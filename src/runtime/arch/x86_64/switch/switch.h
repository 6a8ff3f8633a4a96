// switch.h: the routines of switch.S, which pass between translated and native code.
#pragma once

#define SHADOW_OFFSET 0x5a5000
#define ENTRY_THUNKS 4096
#define ENTRY_THUNK_BYTES 16
#define ENTRY_ARGUMENTS 16
#define CALL_CHECKED_BYTES 104 // that a call of call_checked takes on the stack, down to its callee's return address

#ifndef __ASSEMBLER__
#include "runtime/shadow/shadow.h"

_Static_assert(SHADOW_OFFSET == SHADOW_SKEW && SHADOW_BIT == 44, "switch.S would miss the shadow");

#pragma GCC visibility push(hidden)
// Translated code jumps to one of these with the function in %r11. The second also passes stack arguments.
extern const char trampoline_to_runtime[], trampoline_to_library[], trampoline_library_return[];
// Runs the function in cpu.target translated. Translated code that reaches checked_return goes on natively.
uintptr_t call_checked(const uintptr_t arguments[ENTRY_ARGUMENTS]);
extern const char checked_return[];
// Thunk N calls entry_run(N, its arguments).
extern const char entry_thunks[];
uintptr_t entry_run(unsigned number, const uintptr_t arguments[ENTRY_ARGUMENTS]);
// The MPI functions that the runtime exports, and code of its own that must run translated.
extern const char __start_mpi_stubs[] __attribute__((weak)), __stop_mpi_stubs[] __attribute__((weak));
extern const char __start_ranksan_guest[] __attribute__((weak)), __stop_ranksan_guest[] __attribute__((weak));
#pragma GCC visibility pop

static inline bool lies_between(uintptr_t address, const char *start, const char *stop) {
  return address - (uintptr_t)start < (uintptr_t)stop - (uintptr_t)start;
}
#endif
