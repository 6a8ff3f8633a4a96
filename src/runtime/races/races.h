// races.h: tests the accesses of threads for data races, by happens-before. Any thread may call, from any instruction.
// Translated code settles most accesses by itself, and calls race_check_instruction for the rest.
#pragma once
#include "arch_cpu.h"
#include "runtime/races/sites.h"

void races_start(void);
void races_forked(void);
void fortran_output_wrap(void); // once there are threads

static inline bool thread_is_tested(void) { return UNLIKELY(cpu.dirty & SLOT(SLOT_RACING)); }

// `sp` and `bp` are the program's.
void race_check_instruction(uintptr_t address, unsigned site, uintptr_t sp, uintptr_t bp);
void race_check_free(Range block, const char *routine, const Site *site);
// For a tested thread. `routine` is NULL for an instruction. What a run-time library asks for is passed over.
void race_check_range(Range range, bool writes, const char *routine, const Site *site);
