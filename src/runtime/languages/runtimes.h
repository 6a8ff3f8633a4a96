// runtimes.h: tells what a language's run-time library or an allocator lost by itself, which no user can free.
#pragma once
#include "runtime/base/base.h"

bool is_allocated_for_runtime(StackId allocated);
