// buffered_output.h: which output statement left undefined bytes in a file's buffer. They are judged only when the
// buffer is written, which may be much later. Any thread may call.
#pragma once
#include "runtime/base/base.h"

void buffered_output_note(Range copy, const Site *site); // it has just been filled from memory that was not plain
StackId buffered_output_copier(uintptr_t first);         // of a buffer's first undefined byte; 0 if it is not known
