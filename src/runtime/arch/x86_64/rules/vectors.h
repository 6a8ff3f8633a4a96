// vectors.h: the routines of vectors.S.
#pragma once

#define MACHINE_FLAGS 128
#define MACHINE_VECTORS 144

#ifndef __ASSEMBLER__
#include "runtime/arch/x86_64/rules/step.h"

typedef struct {
  Registers registers;
  Bits vectors[SLOT_X87 - SLOT_VECTOR]; // and the masks
} Machine;
_Static_assert(offsetof(Machine, registers.flags) == MACHINE_FLAGS && offsetof(Machine, vectors) == MACHINE_VECTORS,
               "vectors.S would read the wrong field");

// A VEX instruction clears the rest of its destination, so all that the processor has must be saved.
static inline uint8_t widest_vector(void) {
  enum { ZMM_STATE = 0x40 };
  uint32_t enabled, high;
  __asm__("xgetbv" : "=a"(enabled), "=d"(high) : "c"(0));
  return enabled & ZMM_STATE ? 64 : 32;
}

enum { REGISTER_BANKS = 4, MEMORY_BANK = 4, GENERAL_BANK, BANKS };

typedef void Reader(Bits *to, unsigned number);
typedef void Replayer(Bits banks[BANKS], const void *code);
typedef void Runner(Machine *machine, const void *code);
#pragma GCC visibility push(hidden)
Reader read_xmm, read_ymm, read_zmm, read_mask;
Replayer replay_xmm, replay_ymm, replay_zmm;
Runner dry_run_ymm, dry_run_zmm;
#pragma GCC visibility pop
#endif
