// The layer's entry: takes each call from its stub and leads it through the stages.
#include "base/table.h"
#include "mpi/collectives/setup_calls.h"
#include "mpi/core/python.h"
#include "mpi/core/threading.h"
#include "mpi/dispatch/stages.h"
#include "mpi/stubs/stub.h"
#include "mpi/transport/channel.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void *real_functions[FUNCTION_COUNT];
static void *native_functions[FUNCTION_COUNT]; // the same, but for --mpi-internals
static THREAD_LOCAL Call *current;

Call *call_current(void) { return current; }

StackId call_stack(Call *call) {
  if (call->stack) return call->stack;
  call->stack = rs_stack_at(&call->site);
  if (python_is_present) call->stack = python_extend(call->stack);
  return call->stack;
}

static Result invoke(const Call *call) {
  if (!has_arg(call, ARG_request) && !call_is(call, TRAIT_ANY_THREAD)) channel_flush();
  AnyFunction *function = real_functions[call->contract->id];
  const Word *a = call->args;
  if (call->contract->parameter_count <= 7) return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
  return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
}

int call_real(Call *call) { return (int)invoke(call).integer; }

static void load_arguments(Call *call, const Arrival *arrival) {
  const Contract *contract = call->contract;
  for (unsigned i = 0; i < contract->parameter_count; i++) {
    unsigned position = contract->parameters[i].position, in_registers = COUNT_OF(arrival->in_registers);
    Word value = position < in_registers ? arrival->in_registers[position] : arrival->on_stack[position - in_registers];
    call->args[position] = contract->parameters[i].size == sizeof(int) ? (int)value : value;
  }
}

static void run_steps(Call *call, void (*const steps[MAX_STEPS])(Call *)) {
  for (int i = 0; i < MAX_STEPS && steps[i] && !call->rejected; i++) steps[i](call);
}

static void leave(const Call *call) {
  threading_leave(call);
  current = call->outer;
}

static Result perform(Call *call) {
  const Contract *contract = call->contract;
  if (call->rejected) leave(call); // already, since the program's error handler may throw
  if (call->rejected || (world.is_closed && !call_is(call, TRAIT_STANDALONE))) return invoke(call);
  if (call_is(call, TRAIT_COLLECTIVE)) check_setup_call(call);
  return contract->perform ? (Result){.integer = contract->perform(call)} : invoke(call);
}

static Result check_and_perform(Call *call, const Arrival *arrival) {
  const Contract *contract = call->contract;
  if (!call_is(call, TRAIT_INNER)) on_call_entered(call);
  arguments_check(call);
  run_steps(call, contract->checks);
  if (contract->results) results_expect(call);
  Result result = perform(call);
  if (call->altered) load_arguments(call, arrival);
  if (error_passed_on) result.integer = error_passed_on, error_passed_on = MPI_SUCCESS;
  call->result = result.integer;

  int code = call_is(call, TRAIT_NO_CODE) ? MPI_SUCCESS : (int)result.integer;
  if (code != MPI_SUCCESS || call->fatal_error) errors_conclude(call, code);
  if (contract->results) results_record(call, code == MPI_SUCCESS);
  if (code == MPI_SUCCESS) run_steps(call, contract->effects);
  return result;
}

// Whether a call that begins with the same two arguments has come from this place before. Notes this one.
static bool is_repeat(const Site *site, const Arrival *arrival) {
  enum { SLOTS = 16 };
  static uint64_t seen[SLOTS];
  if (!threading_is_exclusive()) return false;
  const Word *first = arrival->in_registers;
  uint64_t key = hash_words(site->pc ^ (uint64_t)first[0] << 20, site->sp ^ (uint64_t)first[1] << 16);
  bool was_seen = seen[key % SLOTS] == key;
  seen[key % SLOTS] = key;
  return was_seen;
}

static Result handle_call(Stub *stub, const Arrival *arrival) {
  const Contract *contract = stub->target;
  Call call; // not zeroed: that would be a good part of a short call's cost
  call.site = (Site){arrival->return_address - 1, (uintptr_t)arrival->on_stack, arrival->frame_pointer};
  rs_skip_trampoline(&call.site);
  if (!rs_library_enter(contract->name, &call.site)) return pass_on(native_functions[contract->id], arrival);
  call.contract = contract;
  call.plain = call.insignificant = call.stack = 0;
  call.fatal_error = MPI_SUCCESS;
  call.reported = call.rejected = call.altered = call.has_bad_argument = false;
  memset(call.handles, 0, sizeof call.handles);
  call.scope = NULL;
  call.outer = current > &call ? current : NULL; // an error handler may have thrown, and left a dead call behind
  current = &call;
  load_arguments(&call, arrival);

  Result result = {0};
  bool is_settled = contract->repeat && is_repeat(&call.site, arrival) && contract->repeat(&call);
  if (!is_settled && lifecycle_admit(&call)) result = check_and_perform(&call, arrival);
  leave(&call);
  rs_library_leave();
  return result;
}

static void open_library(void *library) {
  for (int id = 0; id < FUNCTION_COUNT; id++) {
    char name[MAX_TEXT];
    snprintf(name, sizeof name, "P%s", function_names[id]);
    void *function = dlsym(library, name);
    if (!function) function = dlsym(library, function_names[id]);
    native_functions[id] = real_functions[id] = function;
    if (function && rs_settings()->mpi_internals) real_functions[id] = rs_checked_entry(function, ENTRY_LIBRARY);
  }
  dlerror();
  python_start();
  handles_start();
}

static bool bind_stub(Stub *stub) {
  const char *name = stub->name + (strncmp(stub->name, "PMPI", strlen("PMPI")) == 0);
  for (int id = 0; id < FUNCTION_COUNT; id++) {
    if (!contracts[id] || !real_functions[id] || strcmp(function_names[id], name) != 0) continue;
    stub->target = contracts[id];
    __atomic_store_n(&stub->handler, handle_call, __ATOMIC_RELEASE);
    return true;
  }
  return false;
}

__attribute__((visibility("default"))) const Layer ranksan_layer = {open_library, bind_stub};
