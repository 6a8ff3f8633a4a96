// general_registers.h: for a file of a layer that a TouchHook runs with the program's vector registers still in place.
// Include it before all else, and end the file with GENERAL_REGISTERS_END.
#pragma once

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("general-regs-only"))), apply_to = function)
#define GENERAL_REGISTERS_END _Pragma("clang attribute pop")
#else
#pragma GCC target("general-regs-only")
#define GENERAL_REGISTERS_END
#endif
