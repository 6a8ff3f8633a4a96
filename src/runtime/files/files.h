// files.h: follows what the program's system calls do to regular files. Any thread may call.
// Only descriptors that the process opened itself count: an inherited one may share its offset with other ranks.
#pragma once
#include "runtime/base/base.h"

void files_start(void);
void files_note_syscall(long number, const long arguments[6], long result, const Site *site); // once it has returned
void files_forked(void);                                                                      // a child is no rank
void files_finish(void);
