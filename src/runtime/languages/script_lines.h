// script_lines.h: a Python script's lines in the stacks of findings and of allocations.
#pragma once
#include "runtime/base/base.h"

extern bool python_is_present;
void script_lines_start(void); // from a function call only

// For the stack of an allocation. The interpreter's own are left alone, since it may be in any state then.
StackId python_extend_allocation(StackId native);
bool python_is_below(StackId stack); // it passes through the interpreter, and has no line of the script yet
StackId python_append(StackId native, const CodeRef *lines, size_t count);
