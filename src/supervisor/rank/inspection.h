// inspection.h: a rank's answer to `ranksan --status`: where its threads are, and which of its memory grows.
#pragma once
#include "supervisor/rank/intake.h"

// Takes a few tenths of a second at most. `serve` is to take the processes' records for that many milliseconds.
void inspect_rank(Intake *intake, uint32_t round, void (*serve)(void *context, int milliseconds), void *context);
