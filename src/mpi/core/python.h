// python.h: the lines of a Python script that led to an MPI call. Without them all its calls have the same stack.
#pragma once
#include "runtime/api/api.h"

void python_start(void);
extern bool python_is_present;
// `native` is the calling thread's present stack. Returns it with the script's frames appended, if they can be had.
StackId python_extend(StackId native);
