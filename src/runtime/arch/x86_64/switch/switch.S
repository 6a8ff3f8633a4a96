// switch.S: passes between translated and native code. Each frame has unwinding information, so that stacks and
// exceptions cross it.
#include "arch_cpu.h"
#include "arch_switch.h"

        .intel_syntax noprefix
        .text

.macro  SYMBOL name
        .globl  \name
        .hidden \name
\name:
.endm

.macro  FRAME
        push    rbp
        .cfi_adjust_cfa_offset 8
        .cfi_offset rbp, -16
        mov     rbp, rsp
        .cfi_def_cfa_register rbp
.endm

.macro  UNFRAME
        leave
        .cfi_def_cfa rsp, 8
        .cfi_restore rbp
.endm

// Pushes the ten words at `offset` from `base`, last first.
.macro  PUSH_STACK_ARGUMENTS base, offset
        .irp    n, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0
        push    qword ptr [\base + \offset + 8 * \n]
        .endr
.endm

// As a translated `ret`. The caller expects nothing of %rcx, %r10, %r11 and the flags.
.macro  RETURN_TO_CACHE
        mov     dword ptr fs:[r10 + CPU_UNDEFINED_ARGUMENTS], 0
        mov     r11, rsp
        btc     r11, 44
        mov     qword ptr [r11 + SHADOW_OFFSET], -1
        movzx   ecx, word ptr [rsp]
        mov     r11, [rip + lookup_tables]
        push    qword ptr [r11 + 8 * rcx]
        ret
.endm

        .p2align 6
SYMBOL  trampoline_to_runtime
        .cfi_startproc
        sub     rsp, 8
        .cfi_adjust_cfa_offset 8
        call    r11
SYMBOL  trampoline_return
        add     rsp, 8
        .cfi_adjust_cfa_offset -8
        mov     r10, [rip + cpu@gottpoff]
        RETURN_TO_CACHE
        .cfi_endproc

// An MPI call may block for ever, so while cpu.library_sp is set signals are delivered at once. One that came
// between the guard and that store must be delivered first.
        .p2align 6
SYMBOL  trampoline_to_library
        .cfi_startproc
        mov     r10, [rip + cpu@gottpoff]
        mov     fs:[r10 + CPU_LIBRARY_SP], rsp
        test    byte ptr fs:[r10], SIGNAL_PENDING_BIT
        jnz     1f
        FRAME
        PUSH_STACK_ARGUMENTS rbp, 16
        call    r11
SYMBOL  trampoline_library_return
        UNFRAME
        mov     r10, [rip + cpu@gottpoff]
        mov     qword ptr fs:[r10 + CPU_LIBRARY_SP], 0
        RETURN_TO_CACHE
1:      mov     qword ptr fs:[r10 + CPU_LIBRARY_SP], 0
        mov     fs:[r10 + CPU_TARGET], r11

// Goes on translated at cpu.target.
SYMBOL  enter_cache
        mov     r10, [rip + cpu@gottpoff]
        mov     dword ptr fs:[r10 + CPU_EXIT], EXIT_ID_RESUME
        jmp     qword ptr fs:[r10 + CPU_LEAVE]
        .cfi_endproc

SYMBOL  call_checked
        .cfi_startproc
        FRAME
        mov     r11, rdi
        PUSH_STACK_ARGUMENTS r11, 48
        mov     rdi, [r11]
        mov     rsi, [r11 + 8]
        mov     rdx, [r11 + 16]
        mov     rcx, [r11 + 24]
        mov     r8, [r11 + 32]
        mov     r9, [r11 + 40]
        mov     eax, 8                  // any of the vector registers may hold an argument
        call    enter_cache
SYMBOL  checked_return
        UNFRAME
        ret
        .cfi_endproc

// UCX hooks the device's allocator by moving the first instruction of its thunk, and knows a move to %eax.
        .p2align 4
SYMBOL  entry_thunks
        .cfi_startproc
        .set    number, 0
        .rept   ENTRY_THUNKS
        mov     eax, number
        jmp     1f
        .p2align 4
        .set    number, number + 1
        .endr
1:      FRAME
        PUSH_STACK_ARGUMENTS rbp, 16
        .irp    argument, r9, r8, rcx, rdx, rsi, rdi
        push    \argument
        .endr
        mov     edi, eax
        mov     rsi, rsp
        call    entry_run
        UNFRAME
        ret
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
