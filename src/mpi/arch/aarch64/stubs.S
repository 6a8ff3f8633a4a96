// The exported MPI_* and PMPI_* functions. Each hands its Stub and an Arrival (stub.h) to the Stub's handler.
#include "arch_assembly.h"

.macro STUB name
  .pushsection .rodata.str1.1, "aMS", %progbits, 1
.Lname_\name:
  .asciz "\name"
  .popsection
  .pushsection .data
  .balign 8
.Lstub_\name:
  .quad stub_first_call, 0, .Lname_\name
  .popsection
  .globl \name
  .type \name, %function
\name:
  CALL_TARGET
  adrp x9, .Lstub_\name
  add x9, x9, :lo12:.Lstub_\name
  b enter_handler
  .size \name, . - \name
.endm

  .section mpi_stubs, "ax", %progbits
  .balign 16
  .cfi_startproc
#include "stub_list.inc"
  .cfi_endproc

  .text
  .balign 16
  .type enter_handler, %function
enter_handler:
  .cfi_startproc
  FRAME 64
  ARGUMENTS stp, sp
  mov x0, x9
  mov x1, sp
  ldar x9, [x9] // another thread may have set the target just before the handler
  blr x9
  fmov d0, x1
  UNFRAME
  ret
  .cfi_endproc
  .size enter_handler, . - enter_handler

  .globl rs_call_any
  .type rs_call_any, %function
rs_call_any:
  .cfi_startproc
  CALL_TARGET
  FRAME 64
  mov x11, x0
  mov x12, x1
  STACK_ARGUMENTS sp, 0, x12, 64
  ARGUMENTS ldp, x12
  blr x11
  fmov x1, d0
  UNFRAME
  ret
  .cfi_endproc
  .size rs_call_any, . - rs_call_any

  NOTES
