// faulting.h: what the instruction that raised a signal was about to do.
#pragma once
#include "arch_cpu.h"
#include "runtime/process/process.h"

typedef struct {
  Range range;
  size_t alignment; // what an instruction that insists on any needs
  bool writes;
} MemoryOperand;

typedef struct {
  const char *name;
  MemoryOperand operands[2];
  size_t operand_count;
  bool traps; // it exists only to raise a signal
  bool jumps; // to `target`, which came from a register or from memory
  bool returns;
  bool has_jumped;    // the pc is what is wrong, and there is no instruction
  bool authenticates; // the return address in `target`
  uintptr_t target;
} Faulting;

Faulting faulting_instruction(const ucontext_t *context);
// The registers that it writes; all, if it cannot be read. The vector state must be saved.
SlotSet faulting_results(uintptr_t pc);
