// check: ranks=0 flags=-O0,-mno-red-zone needs=translator expect=uninit-use
// Hand-written code may raise the stack pointer and then fetch what it had kept below it, as libffi does.
#include <stdlib.h>

#define FETCH(code) \
  ({ \
    long value; \
    __asm__ volatile("sub $32, %%rsp; movq $7, 8(%%rsp); mov %%rsp, %%rbx;" code : "=a"(value) : : "rbx", "memory"); \
    value; \
  })

int main(void) {
  if (FETCH("mov 16(%%rsp), %0; add $32, %%rsp") == 77) abort(); // <- here
  if (FETCH("add $32, %%rsp; mov -24(%%rsp), %0") != 7) abort();
  if (FETCH("lea 32(%%rbx), %%rsp; xor %0, %0; mov 8(%%rbx), %0") != 7) abort();
}
