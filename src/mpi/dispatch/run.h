// run.h: leads one call through its stages. There is one copy of run_call for each INLINED row, and one for the rest.
#pragma once
#include "mpi/buffers/ownership.h"
#include "mpi/collectives/setup_calls.h"
#include "mpi/core/errors.h"
#include "mpi/core/events.h"
#include "mpi/core/threading.h"
#include "mpi/deadlock/polling_loop.h"
#include "mpi/dispatch/results.h"

// dispatch.c
extern void *native_functions[FUNCTION_COUNT]; // as real_functions, but native under --mpi-internals too
extern THREAD_LOCAL Call *current_call;
Result invoke(const Call *call);
bool is_repeat(const Site *site, const Arrival *arrival);

bool lifecycle_admit(Call *call); // false if the call is not to be made at all
void on_call_entered(Call *call);

INLINE void load_arguments(Call *call, const Contract *contract, const Arrival *arrival){
    EACH_PARAMETER(parameter, contract,
                   {
                     Word value = argument_at(arrival, parameter->position);
                     call->args[parameter->position] = parameter->size == sizeof(int) ? (int)value : value;
                   })}

INLINE void run_steps(Call *call, void (*const steps[MAX_STEPS])(Call *)) {
#pragma GCC unroll 3
  for (int i = 0; i < MAX_STEPS; i++)
    if (steps[i] && !call->rejected) steps[i](call);
}

INLINE void leave_call(const Call *call) {
  threading_leave(call);
  current_call = call->outer;
}

INLINE Result perform_call(Call *call, const Contract *contract) {
  if (UNLIKELY(call->rejected)) leave_call(call); // already, since the program's error handler may throw
  if (UNLIKELY(call->rejected || (world.is_closed && !(contract->traits & TRAIT_STANDALONE)))) return invoke(call);
  if (contract->traits & TRAIT_COLLECTIVE) check_setup_call(call);
  return contract->perform ? (Result){.integer = contract->perform(call)} : invoke(call);
}

INLINE Result check_and_perform(Call *call, const Contract *contract, const Arrival *arrival) {
  if (!(contract->traits & TRAIT_INNER)) on_call_entered(call);
  arguments_check(call, contract);
  run_steps(call, contract->checks);
  results_expect(call, contract);
  Result result = perform_call(call, contract);
  if (call->altered) load_arguments(call, contract, arrival);
  if (UNLIKELY(error_passed_on)) result.integer = error_passed_on, error_passed_on = MPI_SUCCESS;
  call->result = result.integer;

  int code = contract->traits & TRAIT_NO_CODE ? MPI_SUCCESS : (int)result.integer;
  if (UNLIKELY(code != MPI_SUCCESS || call->fatal_error)) errors_conclude(call, code);
  results_record(call, contract, code == MPI_SUCCESS);
  if (code == MPI_SUCCESS) run_steps(call, contract->effects);
  return result;
}

INLINE Result run_call(const Contract *contract, const Arrival *arrival) {
  Call call; // not zeroed: that would be a good part of a short call's cost
  if (UNLIKELY(!rs_library_enter_from(contract->name, &call.site, arrival->return_address - 1,
                                      (uintptr_t)arrival->on_stack, arrival->frame_pointer)))
    return pass_on(native_functions[contract->id], arrival);
  call.contract = contract;
  call.insignificant = call.stack = 0;
  call.fatal_error = MPI_SUCCESS;
  call.reported = call.rejected = call.altered = call.has_bad_argument = false;
  unsigned positions = __builtin_constant_p(contract->parameter_count) ? contract->parameter_count : MAX_ARGUMENTS;
  memset(call.handles, 0, positions * sizeof(Handle *));
  memset(call.absent, 0, sizeof call.absent);
  call.checked.name = NAME_COUNT;
  call.scope = NULL;
  call.outer = current_call > &call ? current_call : NULL; // an error handler may have thrown, and left a dead call
  current_call = &call;
  load_arguments(&call, contract, arrival);

  Result result = {0};
  bool is_settled = contract->repeat && is_repeat(&call.site, arrival) && contract->repeat(&call);
  if (!is_settled && lifecycle_admit(&call)) result = check_and_perform(&call, contract, arrival);
  ownership_restore_marks();
  if (UNLIKELY(polling_loop_is_traced)) polling_loop_after_call(&call);
  leave_call(&call);
  rs_library_leave();
  return result;
}
