// python.h: the lines of a Python script that led to a call. Without them all its calls have the same stack.
// These call the loader and the interpreter, so they are for code that the program entered by a function call.
#pragma once
#include "runtime/api/api.h"

EXPORT bool rs_python_start(void); // false if the process has no interpreter
// `native` is the calling thread's present stack. Returns it with the script's frames appended, if they can be had.
EXPORT StackId rs_python_extend(StackId native);
