// remote.h: the shadow of another checked process, which lies at the same addresses as ours.
#pragma once
#include "runtime/shadow/shadow.h"

void remote_start(void); // lets other processes see that this one has such a shadow
// As rs_mark_defined. It does nothing to a process that is not checked, or that the kernel does not let us write.
void remote_mark_defined(int process, Range range);
