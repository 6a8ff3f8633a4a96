// takeover.h: the last step of start-up.
#pragma once
#include "runtime/base/base.h"

// Installs the signal handlers and, at --level=full, prepares the translator. All else has been started.
void takeover_prepare(void);
