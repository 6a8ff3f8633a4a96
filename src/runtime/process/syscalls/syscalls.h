// syscalls.h: makes the system calls of translated code. Most go straight to the kernel; those that change the address
// space, threads or signal state are followed here.
#pragma once
#include "runtime/translator/translator.h"

void syscalls_perform(Registers *registers, uintptr_t next_pc);
