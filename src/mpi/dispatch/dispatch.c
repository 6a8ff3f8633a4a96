// The layer's entry: binds each stub to its row, and calls the library.
#include "base/table.h"
#include "mpi/dispatch/run.h"
#include "mpi/transport/channel.h"
#include "runtime/api/python.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void *real_functions[FUNCTION_COUNT];
void *native_functions[FUNCTION_COUNT];
THREAD_LOCAL Call *current_call;
static bool python_is_present;

Call *call_current(void) { return current_call; }

inline StackId call_find_stack(Call *call) {
  call->stack = rs_stack_at(&call->site);
  if (python_is_present) call->stack = rs_python_extend(call->stack);
  return call->stack;
}

inline Result invoke(const Call *call) {
  if (!has_arg(call, ARG_request) && !call_is(call, TRAIT_ANY_THREAD)) channel_flush();
  void *function = real_functions[call->contract->id];
  const Word *a = call->args;
  if (call->contract->parameter_count <= 7) return CALL_ANY(function, a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
  return CALL_ANY(function, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13],
                  a[14], a[15]);
}

int call_real(Call *call) { return (int)invoke(call).integer; }

// Whether a call that begins with the same two arguments has come from this place before. Notes this one.
bool is_repeat(const Site *site, const Arrival *arrival) {
  enum { SLOTS = 16 };
  static uint64_t seen[SLOTS];
  if (!threading_is_exclusive()) return false;
  const Word *first = arrival->in_registers;
  uint64_t key = hash_words(site->pc ^ (uint64_t)first[0] << 20, site->sp ^ (uint64_t)first[1] << 16);
  bool was_seen = seen[key % SLOTS] == key;
  seen[key % SLOTS] = key;
  return was_seen;
}

static Result run_any_call(Stub *stub, const Arrival *arrival) { return run_call(stub->target, arrival); }

static void open_library(void *library) {
  for (int id = 0; id < FUNCTION_COUNT; id++) {
    char name[MAX_TEXT];
    snprintf(name, sizeof name, "P%s", function_names[id]);
    void *function = rs_library_symbol(library, name);
    if (!function) function = rs_library_symbol(library, function_names[id]);
    native_functions[id] = real_functions[id] = function;
    if (function && rs_settings()->mpi_internals) real_functions[id] = rs_checked_entry(function, ENTRY_LIBRARY);
  }
  dlerror();
  python_is_present = rs_python_start();
  handles_start();
}

static bool bind_stub(Stub *stub) {
  const char *name = stub->name + (strncmp(stub->name, "PMPI", strlen("PMPI")) == 0);
  for (int id = 0; id < FUNCTION_COUNT; id++) {
    if (!contracts[id] || !real_functions[id] || strcmp(function_names[id], name) != 0) continue;
    stub->target = contracts[id];
    __atomic_store_n(&stub->handler, contracts[id]->entry ? contracts[id]->entry : run_any_call, __ATOMIC_RELEASE);
    return true;
  }
  return false;
}

__attribute__((visibility("default"))) const Layer ranksan_layer = {open_library, bind_stub};
