// windows.h: the memory of MPI windows, which other processes may write. Any thread may call, from any instruction.
#pragma once
#include "runtime/base/base.h"

void windows_start(void);
typedef struct {
  Range range;
  StackId made;
  const char *call;
} Window;
bool window_at(uintptr_t address, Window *window);
extern size_t window_slots_used; // 0 when there is no window
