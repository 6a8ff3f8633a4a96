// vectors.S: the only code of the rules that touches vector and mask registers. It leaves them as they were.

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

        .section .note.GNU-stack, "", @progbits
