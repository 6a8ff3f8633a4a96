// check: ranks=0 flags=-O1 needs=translator expect=uninit-use
// An optimiser may test a value before its guard. That decides nothing while the guard is off, and does once it is on.
#include <stdlib.h>

typedef struct {
  int value;
  char present;
} Optional;

static volatile long sink;

// The code gets the optional in rdi, and leaves its outcome in rax or xmm0.
#define TRY(code) \
  for (int round = 0; round < 20; round++) { \
    long outcome; \
    __asm__ volatile("xor %%eax, %%eax; pxor %%xmm0, %%xmm0; cmpl $9, (%1);" code \
                     "9: movq %%xmm0, %%rcx; add %%rcx, %0" \
                     : "=&a"(outcome) \
                     : "D"(optional), "S"(&sink) \
                     : "rcx", "xmm0", "cc", "memory"); \
    sink = outcome; \
  }
#define GUARD "cmpb $0, 4(%1);"
#define COUNT_DOWN(by) "mov $4, %%ecx; 1: incq (%2); sub $" #by ", %%ecx; jnz 1b; jmp 9f;"

#define PLAIN "jle 9f; movzbl 4(%1), %%ecx; test %%cl, %%cl; jz 9f; incq (%2);"
#define SHIFTED "jle 9f; mov (%1), %%rcx; shr $32, %%rcx; dec %%cl; jnz 9f; incq (%2);"
#define SELECTED "jle 9f; lea 5(%0), %%rcx;" GUARD "cmovne %%rcx, %0;"
#define IN_A_RANGE "jle 9f; cmpl $-9, (%1); jl 9f;" GUARD "jz 9f; incq (%2);"
#define IN_FLOATING_POINT "jle 9f;" GUARD "jz 9f; cvtsi2sd %1, %%xmm0;"
#define UNSWITCHED "jle 5f;" GUARD "jnz 4f;" COUNT_DOWN(1) "4:" COUNT_DOWN(2) "5:" COUNT_DOWN(1)

int main(void) {
  Optional *optional = malloc(sizeof *optional);
  optional->present = 0;
  TRY(PLAIN)
  TRY(SHIFTED)
  TRY(SELECTED)
  TRY(IN_A_RANGE)
  TRY(IN_FLOATING_POINT)
  TRY(UNSWITCHED)
  optional->present = 1;
  TRY(PLAIN)             // <- here
  TRY(SHIFTED)           // <- here
  TRY(SELECTED)          // <- here
  TRY(IN_A_RANGE)        // <- here
  TRY(IN_FLOATING_POINT) // <- here
  TRY(UNSWITCHED)        // <- here
  free(optional);
}
