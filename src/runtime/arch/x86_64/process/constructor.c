// The constructor of libranksan.so. At --level=full it returns into the code cache.
#include "runtime/process/start/takeover.h"

__attribute__((used)) static bool start(int argc, char **argv, char **envp, const uintptr_t *sp) {
  return takeover(argc, argv, envp, &(Site){.pc = *sp - 1, .sp = (uintptr_t)(sp + 1)});
}

__attribute__((naked, constructor)) static void construct(void) {
  __asm__("mov %rsp, %rcx; push %rax; call start; pop %rcx\n"
          "test %al, %al; jnz 1f; ret\n"
          "1: pop %rcx; jmp enter_cache");
}
