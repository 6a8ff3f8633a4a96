// vectors.h: the routines of vectors.S.
#pragma once
#include "runtime/arch/x86_64/rules/step.h"

enum { REGISTER_BANKS = 4, MEMORY_BANK = 4, GENERAL_BANK, BANKS };

typedef void Reader(Bits *to, unsigned number);
typedef void Replayer(Bits banks[BANKS], const void *code);
#pragma GCC visibility push(hidden)
Reader read_xmm, read_ymm, read_zmm, read_mask;
Replayer replay_xmm, replay_ymm, replay_zmm;
#pragma GCC visibility pop
