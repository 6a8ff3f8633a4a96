// takeover.h: the first and the last step of start-up.
#pragma once
#include "runtime/base/base.h"

// Installs the signal handlers and, at --level=full, prepares the translator. All else has been started.
void takeover_prepare(void);

// The processor's constructor calls this. Returns whether the thread is now a translated one, which must then return
// to `caller` through the code cache.
bool takeover(const Site *caller);
