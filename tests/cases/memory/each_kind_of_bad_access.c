// check: ranks=0 flags=-O0 needs=translator expect=invalid-read,invalid-write
// Each place where an access can go wrong is named for what it is, and its nearest correct twin is silent.
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static int *volatile escaped;
static volatile int sink;

static void let_local_escape(void) {
  int cells[200] = {0};
  escaped = cells;
}

// Its stack is an array in a live frame, so live variables lie below its stack pointer.
static void coroutine(char *below) {
  memset(below, 1, 64);
  sink = below[100] * 0;
}

static void start_coroutine(char *stack, size_t size) {
  char below[4096];
  ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
  there.uc_link = &here;
  makecontext(&there, (void (*)(void))coroutine, 1, below);
  swapcontext(&here, &there);
}

int main(void) {
  int *cells = calloc(10, sizeof *cells);
  sink = cells[0] + cells[9];
  sink = cells[10];                // <- here: invalid-read "past the end"
  cells[-1] = 1;                   // <- here: invalid-write "4 bytes before a 40-byte heap block"
  sink = *(long *)(cells + 9) > 0; // <- here: invalid-read "8 bytes that reach the first byte after"
  if (cells[11]) sink = 2;         // <- here: invalid-read "4 bytes after"
  free(cells);
  cells[3] = 1; // <- here: invalid-write "12 bytes into a freed 40-byte"

  let_local_escape();
  if (*escaped) sink = 3; // <- here: invalid-read "dead stack frame"

  char stack[1 << 17];
  start_coroutine(stack, sizeof stack);
}
