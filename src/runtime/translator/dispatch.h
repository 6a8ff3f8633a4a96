// dispatch.h: what the parts of the dispatcher share.
#pragma once
#include "runtime/translator/backend.h"
#include "runtime/translator/translator.h"

// Takes the thread's registers where it left the cache, and returns the code to go on with.
const void *dispatch(Registers *registers);

void trampolines_start(void);
// Remembers which register arguments are undefined, and defines all that a trampoline may change.
void trampoline_take_arguments(void);
