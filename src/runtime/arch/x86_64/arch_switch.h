// arch_switch.h: the routines of switch.S, which pass between translated and native code.
#pragma once

#define SHADOW_OFFSET 0x5a5000
#define CALLBACK_THUNKS 4096
#define DEVICE_THUNKS 768
#define RACE_CALL_DEPTH 160 // past the red zone and the spills below it
#define ENTRY_THUNKS (CALLBACK_THUNKS + DEVICE_THUNKS)
#define ENTRY_THUNK_BYTES 16
#define ENTRY_ARGUMENTS 16
#define CALL_CHECKED_BYTES 104 // that a call of call_checked takes on the stack, down to its callee's return address

#ifndef __ASSEMBLER__
#include "arch_layout.h"

_Static_assert(SHADOW_OFFSET == SHADOW_SKEW && SHADOW_BIT == 44, "switch.S would miss the shadow");

#pragma GCC visibility push(hidden)
// Translated code jumps to one of these with the function in %r11. The second also passes stack arguments.
extern const char trampoline_to_runtime[], trampoline_to_library[];
extern const char trampoline_return[], trampoline_library_return[]; // where the function returns to
// Runs the function in cpu.target translated. Translated code that reaches checked_return goes on natively.
uintptr_t call_checked(const uintptr_t arguments[ENTRY_ARGUMENTS]);
extern const char checked_return[];
extern const char race_call_out[];
// Thunk N calls entry_run(N, its arguments).
extern const char entry_thunks[];
uintptr_t entry_run(unsigned number, const uintptr_t *arguments);
#pragma GCC visibility pop

// Whether the runtime function that is running was called by translated code, not by native code.
static inline bool called_by_translated_code(const Site *caller) {
  return caller->pc + 1 == (uintptr_t)trampoline_return;
}

// The program's call, given the caller of a runtime function, which may be the trampoline.
static inline Site trampoline_caller(Site caller) {
  return called_by_translated_code(&caller)
             ? (Site){*(uintptr_t *)(caller.sp + 8) - 1, caller.sp + 16, caller.bp, false}
             : caller;
}

// Translated code reaches a function of the library through a trampoline, which is then its caller.
static inline Site library_caller(Site caller) {
  return caller.pc + 1 == (uintptr_t)trampoline_library_return ? site_of_frame((const uintptr_t *)caller.bp) : caller;
}

// The call of a thunk, given the arguments that it has passed to entry_run. Its frame lies right above them.
static inline Site site_of_thunk_call(const uintptr_t *arguments) { return site_of_frame(arguments + ENTRY_ARGUMENTS); }

// Where a function finds the stack pointer if the current one calls it through call_checked.
INLINE uintptr_t sp_of_checked_call(void) {
  uintptr_t sp;
  __asm__ volatile("lea %c1(%%rsp), %0" : "=r"(sp) : "i"(-CALL_CHECKED_BYTES));
  return sp;
}

// Where argument number `index` lies, if it is past the registers and the function was entered with `sp`.
static inline uintptr_t stack_argument_slot(uintptr_t sp, unsigned index) {
  return sp + sizeof(uintptr_t) * (1 + index - REGISTER_ARGUMENTS);
}
#endif
