// See arch_switch.h.
#include "arch_assembly.h"
#include "arch_switch.h"

  .text
  .balign ENTRY_THUNK_BYTES
  .globl entry_thunks
  .hidden entry_thunks
entry_thunks:
  .cfi_startproc
  .set number, 0
  .rept ENTRY_THUNKS
  CALL_TARGET
  mov w11, #number
  .rept 4
  nop
  .endr
  b 1f
  .balign ENTRY_THUNK_BYTES
  .set number, number + 1
  .endr
1:
  FRAME 8 * ENTRY_ARGUMENTS
  ARGUMENTS stp, sp
  STACK_ARGUMENTS sp, 64, x29, 16
  mov w0, w11
  mov x1, sp
  bl entry_run
  UNFRAME
  ret
  .cfi_endproc

  NOTES
