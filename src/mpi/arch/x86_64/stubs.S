// The exported MPI_* and PMPI_* functions. Each hands its Stub and an Arrival (stub.h) to the Stub's handler.
// The translator knows them by their section.

.macro STUB name
  .pushsection .rodata.str1.1, "aMS", @progbits, 1
.Lname_\name:
  .asciz "\name"
  .popsection
  .pushsection .data
  .balign 8
.Lstub_\name:
  .quad stub_first_call, 0, .Lname_\name
  .popsection
  .globl \name
  .type \name, @function
\name:
  lea .Lstub_\name(%rip), %r11
  jmp enter_handler
  .size \name, . - \name
.endm

  .section mpi_stubs, "ax", @progbits
  .cfi_startproc
#include "stub_list.inc"
  .cfi_endproc

  .text
  .type enter_handler, @function
enter_handler:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  push %r9
  push %r8
  push %rcx
  push %rdx
  push %rsi
  push %rdi
  mov %r11, %rdi
  mov %rsp, %rsi
  call *(%r11)
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size enter_handler, . - enter_handler

  .section .note.GNU-stack, "", @progbits
