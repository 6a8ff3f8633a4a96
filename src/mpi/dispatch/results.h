// results.h: records what a call did to its arguments: outputs become defined, and handles are made and freed.
#pragma once
#include "mpi/datatypes/handles.h"
#include "mpi/dispatch/arguments.h"
#include <string.h>

// Before the library's function runs.
INLINE void results_expect(Call *call, const Contract *contract){
    EACH_PARAMETER(parameter, contract,
                   {
                     if (parameter->role == ROLE_FREE && call->handles[parameter->position] && !call->rejected)
                       handle_freeing(call->handles[parameter->position]);
                   })}

INLINE bool is_met(Call *call, Expression *condition) {
  return !condition || condition(call);
}

static inline Word string_written(Call *call, const Parameter *parameter, Word address) {
  Word size = (Word)strlen((const char *)address) + 1;
  if (size > parameter->operands[0](call) && !call->reported)
    call_check_output(call, parameter->name, (Range){(uintptr_t)address, (size_t)size});
  return size;
}

// How many elements the library wrote through this argument.
INLINE Word elements_written(Call *call, const Parameter *parameter, Word address, bool succeeded) {
  Expression *const *operands = parameter->operands;
  switch (parameter->role) {
  case ROLE_STATUS: return address != (Word)MPI_STATUS_IGNORE;
  case ROLE_STATUSES: return address != (Word)MPI_STATUSES_IGNORE ? operands[0](call) : 0;
  case ROLE_OUT: return !succeeded || is_met(call, operands[0]);
  case ROLE_NEW:
  case ROLE_NEW_REQUEST: return 1;
  case ROLE_OUT_ARRAY:
    return succeeded && operands[1] ? smaller(operands[0](call), operands[1](call)) : operands[0](call);
  case ROLE_OUT_STRING: return succeeded && is_met(call, operands[1]) ? string_written(call, parameter, address) : 0;
  default: return 0;
  }
}

INLINE void record_result(Call *call, const Parameter *parameter, bool succeeded) {
  Word address = call->args[parameter->position];
  if (!address || (parameter->when && call->insignificant >> parameter->position & 1)) return;
  Word written = elements_written(call, parameter, address, succeeded);
  bool was_defined = call->absent[parameter->position] & FOUND_UNDEFINED;
  if (written > 0 && !was_defined) rs_mark_defined((Range){(uintptr_t)address, (size_t)written * parameter->element});
  Handle **handle = &call->handles[parameter->position];
  if (parameter->role == ROLE_NEW && succeeded) {
    Word value = arg_element(call, parameter->name, 0);
    *handle =
        parameter->kind == HANDLE_DATATYPE ? datatype_made(call, value) : handle_made(call, parameter->kind, value);
  } else if (parameter->role == ROLE_FREE && *handle && !call->rejected) {
    if (succeeded) handle_freed(call, *handle);
    (*handle)->is_dying = false;
    handle_drop(*handle); // held since handle_freeing
  }
}

// A call that fails may have written any of its outputs, as MPI_Waitsome does with MPI_ERR_IN_STATUS.
INLINE void results_record(Call *call, const Contract *contract, bool succeeded) {
  if (call->rejected && !succeeded) return;
  EACH_PARAMETER(parameter, contract, record_result(call, parameter, succeeded))
}
