// check: ranks=0 flags=-O0 needs=translator expect=uninit-use
// Like Go's runtime, code with no unwinding table searches a stack that it has made, dead slots and all.
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { SLOTS = 2048 };

void scan(const long *from, const long *to);
__asm__(".text; scan: cmpq $77, (%rdi); jne 1f; ud2; 1: add $8, %rdi; cmp %rsi, %rdi; jb scan; ret");

static ucontext_t scheduler, task;
static long *unset;

static void use_deep_frame(void) {
  volatile long slots[64];
  slots[0] = 1;
}

static void pause_with_unset_local(void) {
  long local;
  unset = &local;
  swapcontext(&task, &scheduler);
}

static void run(void) {
  use_deep_frame();
  pause_with_unset_local();
}

int main(void) {
  long *stack = mmap(0, SLOTS * sizeof(long), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  getcontext(&task);
  task.uc_stack = (stack_t){stack, 0, SLOTS * sizeof(long)};
  makecontext(&task, run, 0);
  swapcontext(&scheduler, &task);
  scan(stack, stack + SLOTS);
  if (*unset == 77) abort(); // <- here
}
