// lookahead.h: what can be learnt by reading code that is not being translated. Needs the translator's lock.
#pragma once
#include "runtime/arch/x86_64/decode/instruction.h"

// Which of the flags `wanted` the code at `pc` may read before it writes them. In doubt, all.
unsigned flags_live_at(uintptr_t pc, unsigned wanted);
// Which of them whatever follows `instruction`, when it is taken, may read.
unsigned flags_live_past(const Instruction *instruction, unsigned wanted);

// By the ABI no function returns anything in the flags, yet hand-written ones do. Looks at the code after a call
// and, if it is the first to show that its callee is one, returns the range whose translations are now wrong.
Range note_flags_across(const Instruction *call);

// How much stack the function around `pc` uses, judged by its code up to its first call. Zero where that cannot be
// told.
typedef struct {
  size_t leaf_bytes; // below its return address, if it is a leaf that keeps data in the red zone
  bool calls;        // so it keeps nothing below the stack pointer
  size_t below_bp;   // if it keeps a frame pointer
} FrameSize;
FrameSize frame_size_at(uintptr_t pc);
// LLVM allocates a frame of eight bytes with `push rax`. Returns that instruction, if the function around `pc` has one
// and takes the address of those bytes; else 0.
uintptr_t allocating_push_at(uintptr_t pc);
// Whether code that has raised the stack pointer goes on to load from below it, as the red zone allows.
bool reads_what_it_frees(const Instruction *move, uintptr_t end);
// How far below the stack pointer an access through `operand` may find live data.
size_t red_zone_for(uintptr_t pc, Rm operand);
