// callbacks.h: the thunks through which native code enters. The first CALLBACK_THUNKS are rs_checked_entry's.
#pragma once
#include "runtime/base/base.h"

uintptr_t call_natively(void *function, const uintptr_t *arguments); // ENTRY_ARGUMENTS of them
uintptr_t run_translated(void *function, const uintptr_t *arguments);
// The other thunks stand for functions of device runtimes. runtime/devices defines this.
uintptr_t device_entry_run(unsigned number, const uintptr_t *arguments, const Site *caller);
