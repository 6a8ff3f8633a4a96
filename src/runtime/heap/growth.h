// growth.h: finds the call stacks whose live blocks keep growing, for `ranksan --status`.
#pragma once
#include <stdint.h>

// For whenever the heap's total has changed by some kilobytes. No lock may be held.
void growth_note(int64_t live_bytes);
