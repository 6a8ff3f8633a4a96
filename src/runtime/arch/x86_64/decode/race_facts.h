// race_facts.h: what the check of data races must know of an instruction beyond instruction.h. Needs the translator's
// lock, and the vector state saved.
#pragma once
#include "runtime/arch/x86_64/decode/instruction.h"

typedef struct {
  bool is_locked, is_masked;
  bool returns_old_value; // in a register
  bool moves_lanes;       // and so may drop some
  Reg swapped_in;         // by cmpxchg, or NO_REG
} RaceFacts;
RaceFacts race_facts_of(const Instruction *instruction);

// Whether an operand lies in a part of its function's frame whose address is never taken, so that no other thread can
// reach it.
bool is_private_slot(uintptr_t pc, Rm operand);
