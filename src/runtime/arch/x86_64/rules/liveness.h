// liveness.h: which registers the code ahead may read. Needs the translator's lock, and the vector state saved.
#pragma once
#include "runtime/arch/x86_64/rules/step.h"

#define FOLLOWED_SLOTS (GENERAL_SLOTS | SLOT(SLOT_FLAGS) | VECTOR_SLOTS | MASK_SLOTS)
#define ARGUMENT_SLOTS (SLOT(RDI) | SLOT(RSI) | SLOT(RDX) | SLOT(RCX) | SLOT(R8) | SLOT(R9) | 0xffULL << SLOT_VECTOR)

bool decode_at(uintptr_t pc, Decoded *decoded, Instruction *instruction);
SlotSet sources_of(const Decoded *decoded, const Instruction *instruction);
// The instruction's sources are in `reads`, and all that it leaves no trace of in `kills`.
bool decode_use(uintptr_t pc, Instruction *instruction);

// Those of `wanted` that the code at `pc` may read before it overwrites them, or by the ABI abandons them. Only those
// of `passable` are taken for arguments and results of functions.
SlotSet live_registers(uintptr_t pc, SlotSet wanted, SlotSet passable);

// Follows the registers that were written and not read since. An argument or a result is one of these, while a value
// that has been read is mostly left over.
static inline SlotSet still_unread(SlotSet unread, SlotSet sources, SlotSet results) {
  return (unread & ~sources) | results;
}
