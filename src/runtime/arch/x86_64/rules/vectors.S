// vectors.S: the only code of the rules that touches vector and mask registers.

#include "runtime/arch/x86_64/rules/vectors.h"

        .intel_syntax noprefix
        .text

.macro  SYMBOL name
        .p2align 4
        .globl  \name
        .hidden \name
\name:
.endm

// void NAME(void *to, unsigned number)
.macro  READER name, move, prefix, numbers:vararg
SYMBOL  \name
        .cfi_startproc
        shl     esi, 3
        lea     rax, [rip + 1f]
        add     rax, rsi
        jmp     rax
        .p2align 3
1:
        .irp    n, \numbers
        \move   [rdi], \prefix\n
        ret
        .p2align 3
        .endr
        .cfi_endproc
.endm

#define FIRST_EIGHT 0, 1, 2, 3, 4, 5, 6, 7
#define THE_REST 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
        READER  read_xmm, vmovups, xmm, FIRST_EIGHT, THE_REST
        READER  read_ymm, vmovups, ymm, FIRST_EIGHT, THE_REST
        READER  read_zmm, vmovups, zmm, FIRST_EIGHT, THE_REST
        READER  read_mask, kmovq, k, FIRST_EIGHT

// void NAME(Bits banks[], const void *code): runs `code` with the first four banks in registers and the sixth in %rax,
// and writes them back. The fifth is its memory operand.
.macro  REPLAYER name, move, prefix
SYMBOL  \name
        .cfi_startproc
        sub     rsp, 4 * 64
        .cfi_adjust_cfa_offset 4 * 64
        .irp    n, 0, 1, 2, 3
        \move   [rsp + 64 * \n], \prefix\n
        \move   \prefix\n, [rdi + 64 * \n]
        .endr
        mov     rax, [rdi + 64 * 5]
        call    rsi
        mov     [rdi + 64 * 5], rax
        .irp    n, 0, 1, 2, 3
        \move   [rdi + 64 * \n], \prefix\n
        \move   \prefix\n, [rsp + 64 * \n]
        .endr
        add     rsp, 4 * 64
        .cfi_adjust_cfa_offset -4 * 64
        ret
        .cfi_endproc
.endm

        REPLAYER replay_xmm, movups, xmm
        REPLAYER replay_ymm, vmovups, ymm
        REPLAYER replay_zmm, vmovups, zmm

// void NAME(Machine *machine, const void *code): runs `code` with the machine's registers, all but %rsp, and writes
// them back. Unlike the routines above it overwrites the vector registers, so those must have been saved.
#define GENERAL rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define CALLEE_SAVED rbx, rbp, r12, r13, r14, r15
#define SECOND_EIGHT 8, 9, 10, 11, 12, 13, 14, 15
.macro  MOVE move, load, register, offset
        .if     \load
        \move   \register, [rdi + \offset]
        .else
        \move   [rdi + \offset], \register
        .endif
.endm

// All but %rdi.
.macro  TRANSFER load, prefix, numbers:vararg
        .irp    n, \numbers
        MOVE    vmovups, \load, \prefix\n, MACHINE_VECTORS+64*\n
        .endr
        .ifc    \prefix, zmm
        .irp    n, FIRST_EIGHT
        MOVE    kmovq, \load, k\n, MACHINE_VECTORS+64*(32+\n)
        .endr
        .endif
        .set    place, 0
        .irp    register, GENERAL
        .if     place != 4 && place != 7
        MOVE    mov, \load, \register, 8*place
        .endif
        .set    place, place + 1
        .endr
.endm

.macro  RUNNER name, prefix, numbers:vararg
SYMBOL  \name
        .irp    register, CALLEE_SAVED, rdi, rsi
        push    \register
        .endr
        TRANSFER 1, \prefix, \numbers
        push    qword ptr [rdi + MACHINE_FLAGS]
        popfq
        mov     rdi, [rdi + 8 * 7]
        call    [rsp]
        mov     [rsp], rdi
        mov     rdi, [rsp + 8]
        pushfq
        pop     qword ptr [rdi + MACHINE_FLAGS]
        pop     qword ptr [rdi + 8 * 7]
        TRANSFER 0, \prefix, \numbers
        .irp    register, rdi, r15, r14, r13, r12, rbp, rbx
        pop     \register
        .endr
        vzeroupper
        ret
.endm

        RUNNER  dry_run_ymm, ymm, FIRST_EIGHT, SECOND_EIGHT
        RUNNER  dry_run_zmm, zmm, FIRST_EIGHT, THE_REST

        .section .note.GNU-stack, "", @progbits
