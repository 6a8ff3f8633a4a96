// memo.h: decoding, which is the largest part of translating, for the few thousand forms that programs repeat.
#pragma once
#include "runtime/arch/x86_64/decode/instruction.h"

// Gives what instruction_decode gives. Needs the translator's lock.
void instruction_recall(uintptr_t pc, uintptr_t end, Instruction *instruction);
