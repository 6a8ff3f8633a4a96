// runs.h: reads the shadow of strided runs. runs.c also changes their marks, for runtime/api/runs.h.
#pragma once
#include "runtime/api/runs.h"

unsigned shadow_summary_of_runs(const Runs *runs); // as shadow_summary
