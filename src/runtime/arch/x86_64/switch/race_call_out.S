// race_call_out.S: from a race test in translated code to race_check_instruction, and back with no register changed.
#include "arch_switch.h"

        .intel_syntax noprefix
        .text

// The caller has stepped RACE_CALL_DEPTH down, pushed %rdi and the site, and put the address in %rdi.
        .p2align 6
        .globl  race_call_out
        .hidden race_call_out
race_call_out:
        .cfi_startproc
        .cfi_undefined rip
        .irp    saved, rbp, rax, rcx, rdx, rsi, r8, r9, r10, r11
        push    \saved
        .endr
        mov     esi, [rsp + 80]
        lea     rdx, [rsp + 96 + RACE_CALL_DEPTH]
        mov     rcx, rbp
        mov     rbp, rsp
        and     rsp, -16
        call    race_check_instruction
        mov     rsp, rbp
        .irp    saved, r11, r10, r9, r8, rsi, rdx, rcx, rax, rbp
        pop     \saved
        .endr
        ret     8
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
