// stop_the_world.h: holds the other threads still while the leak scan looks at their stacks and registers.
#pragma once
#include "runtime/base/base.h"

typedef struct {
  Range dead_stack; // empty if unknown
  Range registers;  // a copy of them
} StoppedThread;

// No stopped thread holds a lock of the runtime. A thread that does not answer within a second runs on, and is left
// out. The result is valid until world_resume.
size_t world_stop(const StoppedThread **threads);
// When the process is `exiting`, a thread whose system call was interrupted is given no time to notice.
void world_resume(bool exiting);
