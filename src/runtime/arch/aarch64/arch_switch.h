// arch_switch.h: the thunks of thunks.S, through which native code calls a function on the runtime's terms.
#pragma once

#define CALLBACK_THUNKS 4096
#define DEVICE_THUNKS 768
#define ENTRY_THUNKS (CALLBACK_THUNKS + DEVICE_THUNKS)
#define ENTRY_THUNK_BYTES 32 // UCX hooks the device's allocator by writing five instructions over its thunk
#define ENTRY_ARGUMENTS 16

#ifndef __ASSEMBLER__
#include "arch_layout.h"

#pragma GCC visibility push(hidden)
// Thunk N calls entry_run(N, its arguments).
extern const char entry_thunks[];
uintptr_t entry_run(unsigned number, const uintptr_t *arguments);
#pragma GCC visibility pop

// There are no trampolines, so a caller is what it seems.
static inline bool called_by_translated_code(const Site *caller) { return (void)caller, false; }
static inline Site trampoline_caller(Site caller) { return caller; }
static inline Site library_caller(Site caller) { return caller; }

// The call of a thunk, given the arguments that it has passed to entry_run. Its frame lies right above them.
static inline Site site_of_thunk_call(const uintptr_t *arguments) { return site_of_frame(arguments + ENTRY_ARGUMENTS); }
#endif
