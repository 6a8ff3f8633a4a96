// files.h: the accesses of the program to files, which the collector searches for races between ranks.
#pragma once
#include "runtime/api/clocks.h"

#pragma GCC visibility push(default)

// Gives the time of an access that has just been made, and holds `known`. It runs as a TouchHook does.
typedef VectorTime FileTimeHook(void);
void rs_follow_files(FileTimeHook *hook); // once the process has its rank
// The rank takes part in order that no clock sees, so its later accesses race with none.
void rs_files_lose_order(void);

#pragma GCC visibility pop
