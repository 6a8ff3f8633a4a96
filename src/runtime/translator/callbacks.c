// callbacks.c: lets native code call a function that then runs checked.
#include "runtime/translator/callbacks.h"
#include "arch_switch.h"
#include "runtime/base/thread.h"
#include "runtime/sync/strands.h"
#include "runtime/translator/trampoline.h"

typedef struct {
  void *function;
  EntryKind kind;
} Callback;
static Callback callbacks[CALLBACK_THUNKS];

// Open addressing; the function is stored last, and nothing is ever removed.
void *rs_checked_entry(void *function, EntryKind kind) {
  if (!function || (uintptr_t)function - (uintptr_t)entry_thunks < (uintptr_t)ENTRY_THUNKS * ENTRY_THUNK_BYTES)
    return function;
  for (size_t probes = 0, i = (uintptr_t)function / 16; probes < CALLBACK_THUNKS; probes++, i++) {
    Callback *callback = &callbacks[i % CALLBACK_THUNKS];
    if (!__atomic_load_n(&callback->function, __ATOMIC_ACQUIRE)) {
      lock_acquire(&translator_lock);
      if (!callback->function) {
        callback->kind = kind;
        __atomic_store_n(&callback->function, function, __ATOMIC_RELEASE);
      }
      lock_release(&translator_lock);
    }
    if (callback->function == function && callback->kind == kind)
      return (void *)(entry_thunks + (callback - callbacks) * ENTRY_THUNK_BYTES);
  }
  rs_incomplete("the program has more than 4096 callback functions, and the rest ran unchecked");
  return function;
}

uintptr_t call_natively(void *function, const uintptr_t *a) {
  return ((uintptr_t(*)(uintptr_t, ...))function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                                                  a[11], a[12], a[13], a[14], a[15]);
}

uintptr_t entry_run(unsigned number, const uintptr_t *arguments) {
  if (UNLIKELY(number >= CALLBACK_THUNKS)) {
    Site caller = site_of_thunk_call(arguments);
    caller = library_caller(caller);
    return device_entry_run(number - CALLBACK_THUNKS, arguments, &caller);
  }
  const Callback *callback = &callbacks[number];
  ThreadFacts outer = this_thread;
  if (callback->kind != ENTRY_LIBRARY) {
    this_thread.mpi_call = NULL;
    this_thread.of_library = false;
    this_thread.in_reduction = callback->kind == ENTRY_REDUCTION;
  }
  // Any thread that is in the library may run another's reduction, in an order that only the library knows.
  bool was_paused = callback->kind == ENTRY_REDUCTION && strand_pause(true);
  uintptr_t result = (HAS_TRANSLATOR && rs_settings()->level == LEVEL_FULL ? run_translated : call_natively)(
      callback->function, arguments);
  if (callback->kind == ENTRY_REDUCTION) strand_pause(was_paused);
  this_thread.mpi_call = outer.mpi_call;
  this_thread.mpi_site = outer.mpi_site;
  this_thread.of_library = outer.of_library;
  this_thread.in_reduction = outer.in_reduction;
  return result;
}
