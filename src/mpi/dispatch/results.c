// Records what a call did to its arguments: outputs become defined, and handles are made and freed.
#include "mpi/datatypes/handles.h"
#include "mpi/dispatch/stages.h"
#include <string.h>

void results_expect(Call *call) {
  const Contract *contract = call->contract;
  for (unsigned i = 0; i < contract->parameter_count && contract->parameters[i].role <= ROLE_UPDATE; i++) {
    Handle *handle = call->handles[contract->parameters[i].position];
    if (contract->parameters[i].role == ROLE_FREE && handle && !call->rejected) handle_freeing(handle);
  }
}

static bool holds(Call *call, Expression *condition) { return !condition || condition(call); }

static Word string_written(Call *call, const Parameter *parameter, Word address) {
  Word size = (Word)strlen((const char *)address) + 1;
  if (size > parameter->operands[0](call) && !call->reported)
    call_check_output(call, parameter->name, (Range){(uintptr_t)address, (size_t)size});
  return size;
}

// How many elements the library wrote through this argument.
static Word elements_written(Call *call, const Parameter *parameter, Word address, bool succeeded) {
  Expression *const *operands = parameter->operands;
  switch (parameter->role) {
  case ROLE_STATUS: return address != (Word)MPI_STATUS_IGNORE;
  case ROLE_STATUSES: return address != (Word)MPI_STATUSES_IGNORE ? operands[0](call) : 0;
  case ROLE_OUT: return !succeeded || holds(call, operands[0]);
  case ROLE_NEW:
  case ROLE_NEW_REQUEST: return 1;
  case ROLE_OUT_ARRAY:
    return succeeded && operands[1] ? smaller(operands[0](call), operands[1](call)) : operands[0](call);
  case ROLE_OUT_STRING: return succeeded && holds(call, operands[1]) ? string_written(call, parameter, address) : 0;
  default: return 0;
  }
}

// A call that fails may have written any of its outputs, as MPI_Waitsome does with MPI_ERR_IN_STATUS.
void results_record(Call *call, bool succeeded) {
  const Contract *contract = call->contract;
  if (call->rejected && !succeeded) return;
  for (unsigned left = contract->results; left; left &= left - 1) {
    const Parameter *parameter = &contract->parameters[__builtin_ctz(left)];
    Word address = call->args[parameter->position];
    if (!address || call->insignificant >> parameter->position & 1) continue;
    Word written = elements_written(call, parameter, address, succeeded);
    if (written > 0) rs_mark_defined((Range){(uintptr_t)address, (size_t)written * parameter->element});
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
}
