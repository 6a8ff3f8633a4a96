// cfi.h: reads .eh_frame, and boils the row for an address down to what unwinding with sp and bp needs.
#pragma once
#include "runtime/modules/modules.h"

typedef enum {
  CFA_UNKNOWN,   // no table covers the address
  CFA_OUTERMOST, // the stack ends here, or the row needs a register that is not followed
  CFA_SIGNAL,    // the stack pointer points at the ucontext_t of a signal
  CFA_SP,        // the register plus the offset
  CFA_BP,
  CFA_AT_SP, // the word stored there, as in a frame that realigns the stack
  CFA_AT_BP,
} CfaKind;

typedef enum { BP_UNCHANGED, BP_AT_CFA, BP_AT_BP } BpKind; // the caller's is stored there, plus the offset

// With no link register, the return address lies at return_address_slot, and the last two fields are not used.
enum { SAVED_OFFSET_BITS = 12 };
typedef struct {
  int32_t cfa_offset;
  int32_t bp_offset : SAVED_OFFSET_BITS; // in words
  uint32_t cfa : 3, bp : 2;
  uint32_t hidden : 1, of_libc : 1;          // for the unwinder: the code is ranksan's own, or the C library's
  uint32_t from_base : 1;                    // offsets count from the register that gives the CFA, and not from the CFA
  int32_t return_offset : SAVED_OFFSET_BITS; // in words, or IN_LINK_REGISTER
} FrameRule;
enum { IN_LINK_REGISTER = -(1 << (SAVED_OFFSET_BITS - 1)) };

FrameRule cfi_rule(const Module *module, uintptr_t pc);
// Where the caller's other registers are stored, as offsets from the CFA, by DWARF number; 0 for one that is not.
void cfi_saved_registers(const Module *module, uintptr_t pc, int32_t offsets[DWARF_REGISTERS]);
