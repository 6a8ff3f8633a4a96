// interruptible.S: a system call that a waiting signal forestalls. Between the first two labels the call has not begun,
// or the kernel has wound it back for a restart, and the signal handler may move the thread to the third.
#include "arch_cpu.h"

        .intel_syntax noprefix
        .text
        .irp    name, syscall_unless_signalled, syscall_about_to_begin, syscall_not_made
        .globl  \name
        .hidden \name
        .endr

syscall_unless_signalled:
        .cfi_startproc
        mov     rax, [rip + cpu@gottpoff]
        test    byte ptr fs:[rax], SIGNAL_PENDING_BIT
        jnz     syscall_not_made
        mov     rax, rdi
        mov     rdi, [rsi]
        mov     rdx, [rsi + 16]
        mov     r10, [rsi + 24]
        mov     r8, [rsi + 32]
        mov     r9, [rsi + 40]
        mov     rsi, [rsi + 8]
syscall_about_to_begin:
        syscall
        ret
syscall_not_made:
        mov     rax, SYSCALL_NOT_MADE
        ret
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
