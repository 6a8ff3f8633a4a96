// The constructor of libranksan.so.
#include "runtime/process/process.h"

__attribute__((constructor)) static void start_once(void) {
  static bool started;
  if (started) return;
  started = true;
  process_start();
}

// The loader runs only one library first, and before glibc 2.34 that is libpthread, which asks for it too. The runtime
// then starts from the call into libc with which libpthread's own start ends.
EXPORT void *end_of_libpthread_start(void *generation, void *reclaim, void *functions) __asm__("__libc_pthread_init");
void *end_of_libpthread_start(void *generation, void *reclaim, void *functions) {
  void *(*real)(void *, void *, void *) = real_function("__libc_pthread_init");
  void *result = real(generation, reclaim, functions);
  start_once();
  return result;
}
