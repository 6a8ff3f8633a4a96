// The constructor of libranksan.so. At --level=full it returns into the code cache.
#include "runtime/process/start/takeover.h"

__attribute__((used)) static void *result;

// The body of a function that calls `begin` with its own first three arguments and its stack pointer, and returns
// `result`.
#define RETURNS_THROUGH(begin) \
  __asm__("mov %rsp, %rcx; push %rax; call " #begin "; pop %rcx\n" \
          "test %al, %al; mov result(%rip), %rax; jnz 1f; ret\n" \
          "1: pop %rcx; jmp enter_cache")

static bool start_once(const uintptr_t *sp) {
  static bool started;
  if (started) return false;
  started = true;
  return takeover(&(Site){.pc = *sp - 1, .sp = (uintptr_t)(sp + 1)});
}

__attribute__((used)) static bool start(int argc, char **argv, char **envp, const uintptr_t *sp) {
  (void)argc, (void)argv, (void)envp;
  return start_once(sp);
}

__attribute__((naked, constructor)) static void construct(void) { RETURNS_THROUGH(start); }

// The loader runs only one library first, and before glibc 2.34 that is libpthread, which asks for it too. The runtime
// then starts from the call into libc with which libpthread's own start ends.
__attribute__((used)) static bool start_in_libpthread(void *generation, void *reclaim, void *functions,
                                                      const uintptr_t *sp) {
  void *(*real)(void *, void *, void *) = real_function("__libc_pthread_init");
  result = real(generation, reclaim, functions);
  return start_once(sp);
}

EXPORT void end_of_libpthread_start(void) __asm__("__libc_pthread_init");
__attribute__((naked)) void end_of_libpthread_start(void) { RETURNS_THROUGH(start_in_libpthread); }
