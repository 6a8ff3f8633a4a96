// main_frame.h: the variables of a Fortran main program live until the process ends, but compilers keep them in its
// stack frame and never deallocate them. So that frame is found, and what it pointed to when it ended is no leak.
#pragma once
#include "runtime/base/base.h"

// The C function `main`, whose only work is to call the main program, will have its frame below `top`.
void main_frame_expect(const void *main, uintptr_t top);
// While this is set, allocations offer their stacks.
extern bool main_frame_is_sought;
void main_frame_seek(const Site *site);
void main_frame_save(void); // when main has returned, before anything has overwritten the frame

Range main_frame_pointers(void);
// An optimiser drops a variable after its last use. True if the main program itself, optimised, made this allocation.
bool main_frame_may_have_dropped(StackId allocated);
