// threads.h: the system calls by which translated code starts threads and processes, and ends a thread.
#pragma once
#include "runtime/translator/translator.h"

// Serves clone, clone3, fork and vfork. `after` is the state just after the call, which a child starts from.
long threads_clone(long number, const long arguments[6], Registers *after);
void threads_exit(void);
