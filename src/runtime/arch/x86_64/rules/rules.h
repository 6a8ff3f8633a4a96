// rules.h: how undefined bits pass through an instruction. A rule runs just before its instruction does, and changes
// only shadows. Every rule is safe: a bit that it calls defined depends on no undefined bit.
#pragma once
#include "runtime/arch/x86_64/decode/instruction.h"
#include "runtime/translator/backend.h"

// Binds the instruction's rule to its operands. Needs the translator's lock, and the vector state saved.
const Operation *operation_decode(uintptr_t pc, size_t length, size_t red_zone);
const char *rule_name(const ZydisDecodedInstruction *facts);
