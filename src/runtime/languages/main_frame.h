// main_frame.h: the variables of a Fortran main program live until the process ends, but compilers keep them in its
// stack frame and never deallocate them. So that frame is found, and what it pointed to when it ended is no leak.
#pragma once
#include "runtime/base/base.h"

// The C function `main`, whose only work is to call the main program, will have its frame below `top`.
void main_frame_expect(uintptr_t top, uintptr_t main);
// While this is set, allocations offer their stacks.
extern bool main_frame_is_sought;
void main_frame_seek(StackId stack, const Site *site);
void main_frame_save(void); // when main has returned, before anything has overwritten the frame
// Translated code keeps values below the stack pointer, so returning from the main program overwrites the top of its
// frame. The translator therefore calls main_frame_will_end before the epilogue of each function that `main` calls.
extern Range main_frame_caller; // the code of `main`; empty unless it is a mere caller
void main_frame_will_end(uintptr_t pc);

// The rest is for the leak scan, and asks the supervisor.

Range main_frame_pointers(void);
// The locals of an inlined routine lie in the frame too. True if `place` is on the stack or among those pointers, and
// the block can only have been such a local's, of a routine that has returned.
bool main_frame_pointer_is_stale(uintptr_t place, StackId allocated);
// An optimiser drops a variable after its last use. True if this allocation may have been for such a one.
bool main_frame_may_have_dropped(StackId allocated);
