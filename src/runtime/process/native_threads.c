// Threads that native code starts: whose they are, and where their stacks lie.
#include "runtime/base/thread.h"
#include "runtime/heap/heap.h"
#include "runtime/modules/modules.h"
#include "runtime/process/lifecycle.h"
#include "runtime/shadow/shadow.h"
#include "runtime/translator/trampoline.h"
#include "runtime/translator/translator.h"
#include <pthread.h>

enum { SIGNAL_STACK_BYTES = 256 << 10 }; // to report a stack overflow on

typedef struct {
  void *(*routine)(void *);
  void *argument;
  bool of_library;
} Launch;

static __typeof__(pthread_create) *real_create;
static pthread_key_t ending_key;

static void at_thread_end(void *signal_stack) {
  if (!RAW_SYSCALL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL))
    pages_unmap(signal_stack, SIGNAL_STACK_BYTES);
  thread_ending();
  heap_clear_dead_stack((uintptr_t)__builtin_frame_address(0));
}

void native_threads_start(void) {
  real_create = real_function("pthread_create");
  pthread_key_create(&ending_key, at_thread_end);
}

static Range own_stack(void) {
  pthread_attr_t attributes;
  void *start = NULL;
  size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes)) return (Range){0};
  pthread_attr_getstack(&attributes, &start, &size);
  pthread_attr_destroy(&attributes);
  return (Range){(uintptr_t)start, size};
}

void *native_signal_stack_take(void) {
  stack_t stack = {.ss_sp = pages_map(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
  RAW_SYSCALL(SYS_sigaltstack, &stack, NULL);
  return stack.ss_sp;
}

static void *run_thread(void *pointer) {
  Launch launch = *(Launch *)pointer;
  rs_private_free(pointer);
  this_thread.of_library = launch.of_library;
  thread_began(own_stack());
  threads_expect(-1);
  shadow_set_defined(this_thread.stack); // an earlier thread may have left its frames there
  pthread_setspecific(ending_key, native_signal_stack_take());
  char gap[1024]; // for the frames of at_thread_end, so that it can clear all of the routine's
  void *result = launch.routine(launch.argument);
  __asm__ volatile("" : : "r"(gap));
  return result;
}

FOR_NATIVE_CODE_ONLY(pthread_create);
EXPORT int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attributes,
                          void *(*routine)(void *), void *restrict argument) {
  const Module *module = module_at((uintptr_t)routine);
  bool of_library = library_is_running() || (module && module->role == MODULE_MPI);
  Launch *launch = rs_private_alloc(sizeof *launch);
  *launch = (Launch){routine, argument, of_library};
  if (HAS_TRANSLATOR) float_trap_release();
  threads_expect(1);
  int error = real_create(thread, attributes, run_thread, launch);
  if (error) {
    threads_expect(-1);
    rs_private_free(launch);
  }
  return error;
}
