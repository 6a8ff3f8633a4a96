// arguments.h: checks each argument of a call by its role, before the library sees it.
// What a correct call passes through is inline, so that for an INLINED row the compiler keeps only its own roles'
// tests.
#pragma once
#include "mpi/buffers/buffer.h"
#include "mpi/core/handles.h"

// Runs the statement for each of a contract's parameters in the order of checking, unrolled if the contract is known.
#define EACH_PARAMETER_(parameter, contract, ...) \
  for (unsigned each = 0; each < (contract)->parameter_count; each++) { \
    const Parameter *parameter = &(contract)->parameters[(contract)->checking_order[each]]; \
    __VA_ARGS__; \
  }
#define EACH_PARAMETER(parameter, contract, ...) \
  if (__builtin_constant_p((contract)->parameter_count)) { \
    _Pragma("GCC unroll 16") EACH_PARAMETER_(parameter, contract, __VA_ARGS__) \
  } else { \
    EACH_PARAMETER_(parameter, contract, __VA_ARGS__) \
  }

// ---- arguments.c ----

// Open MPI's Fortran bindings convert some outputs too, before they are set. So converting an undefined handle is a
// fault only if the next call takes the result.
typedef struct {
  bool was_undefined;
  bool any_request_was; // requests are only ever converted as inputs, and come in arrays
  Word from_undefined, from_defined;
  OriginId origin;
} Conversions;
extern THREAD_LOCAL Conversions converted;
void note_conversion(Call *call); // the AFTER of a handle's conversion
void check_converted_requests(Call *call);

void check_defined(Call *call, const Parameter *parameter);
Handle *check_unusual_handle(Call *call, const Parameter *parameter, Word value);
void check_unusual_rank(Call *call, const Parameter *parameter, Word rank);
void check_unusual_tag(Call *call, const Parameter *parameter, Word tag);
void check_other_role(Call *call, const Parameter *parameter, Word value);

// ---- The usual roles ----

INLINE Handle *checked_handle(Call *call, const Parameter *parameter, Word value) {
  Handle *handle = handle_find(parameter->kind, value);
  bool needs_commit = parameter->role == ROLE_DATATYPE || parameter->role == ROLE_DATATYPES;
  bool is_usual = handle && !handle->is_freed && (handle->type || !needs_commit) && !converted.was_undefined;
  return LIKELY(is_usual) ? handle : check_unusual_handle(call, parameter, value);
}

INLINE void check_handle(Call *call, const Parameter *parameter, Word value) {
  Handle *handle = call->handles[parameter->position] = checked_handle(call, parameter, value);
  if (parameter->kind <= HANDLE_SESSION && !call->scope) call->scope = handle;
}

INLINE Range array_range(Call *call, const Parameter *parameter, Word address) {
  return (Range){(uintptr_t)address, (size_t)larger(parameter->operands[0](call), 0) * parameter->element};
}

INLINE void check_buffer(Call *call, const Contract *contract, const Parameter *parameter) {
  call->checked = buffer_of_parameter(call, contract, parameter);
  (parameter->role == ROLE_SEND_BUFFER ? buffer_check_read : buffer_check_written)(call);
  call->absent[parameter->position] = call->checked.absent;
}

INLINE void check_role(Call *call, const Contract *contract, const Parameter *parameter, Word value) {
  Name name = parameter->name;
  Range pointee = {(uintptr_t)value, parameter->element};
  if (parameter->or_null && parameter->element && !value) return;
  switch ((Role)parameter->role) {
  case ROLE_VALUE:
  case ROLE_MANUAL:
  case ROLE_IGNORED: break;
  case ROLE_HANDLE:
  case ROLE_DATATYPE: check_handle(call, parameter, value); break;
  case ROLE_DEST:
  case ROLE_SOURCE:
  case ROLE_ROOT:
  case ROLE_RANK:
    if (UNLIKELY(call->scope && (value < 0 || value >= call->scope->peers))) check_unusual_rank(call, parameter, value);
    break;
  case ROLE_TAG:
  case ROLE_RECV_TAG:
    if (UNLIKELY(value < 0 || value > world.tag_limit)) check_unusual_tag(call, parameter, value);
    break;
  case ROLE_IN:
  case ROLE_INOUT: call_check_input(call, name, pointee); break;
  case ROLE_IN_ARRAY: call_check_input(call, name, array_range(call, parameter, value)); break;
  case ROLE_STATUS:
    if (value != (Word)MPI_STATUS_IGNORE) call_check_output(call, name, pointee);
    break;
  case ROLE_OUT:
  case ROLE_NEW:
  case ROLE_NEW_REQUEST:
    call->absent[parameter->position] = call_inspect_output(call, name, pointee) ? 0 : FOUND_UNDEFINED;
    break;
  case ROLE_STATUSES:
    if (value != (Word)MPI_STATUSES_IGNORE) call_check_output(call, name, array_range(call, parameter, value));
    break;
  case ROLE_SEND_BUFFER:
  case ROLE_RECV_BUFFER:
    if (UNLIKELY(value == (Word)MPI_IN_PLACE)) check_other_role(call, parameter, value);
    else check_buffer(call, contract, parameter);
    break;
  case ROLE_COUNT:
    if (UNLIKELY(value < 0)) check_other_role(call, parameter, value);
    break;
  default: check_other_role(call, parameter, value);
  }
}

INLINE void check_parameter(Call *call, const Contract *contract, const Parameter *parameter, bool any_undefined) {
  if (parameter->when && !parameter->when(call)) {
    call->insignificant |= 1U << parameter->position;
    return;
  }
  if (UNLIKELY(any_undefined)) check_defined(call, parameter);
  check_role(call, contract, parameter, call->args[parameter->position]);
}

void check_buffers_apart(Call *call);

INLINE void arguments_check(Call *call, const Contract *contract) {
  bool any_undefined = rs_any_argument_undefined(contract->parameter_count), reads = false, writes = false;
  EACH_PARAMETER(parameter, contract, {
    if (LIKELY(!call->rejected)) check_parameter(call, contract, parameter, any_undefined);
    reads |= parameter->role == ROLE_SEND_BUFFER;
    writes |= parameter->role == ROLE_RECV_BUFFER;
  })
  if ((contract->traits & TRAIT_CONVERSION) != TRAIT_CONVERSION) {
    if (UNLIKELY(converted.any_request_was)) check_converted_requests(call);
    converted.was_undefined = false;
    converted.from_defined = -1;
  }
  if (reads && writes && !call->reported) check_buffers_apart(call);
}
