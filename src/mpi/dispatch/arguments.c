#include "mpi/dispatch/arguments.h"
#include <stdio.h>
#include <string.h>

enum { UNKNOWN_TAG_LIMIT = 0 };

static const char *name_of(const Parameter *parameter) { return argument_names[parameter->name]; }

static void report_undefined(Call *call, const Parameter *parameter, OriginId origin) {
  if (call->has_bad_argument) return;
  Finding finding = {.fault = FAULT_UNDEFINED_MPI_ARGUMENT, .texts = {[1] = name_of(parameter)}};
  rs_relate_origin(&finding, origin);
  call_raise(call, &finding);
  call->has_bad_argument = true;
}

void check_defined(Call *call, const Parameter *parameter) {
  OriginId origin;
  if (parameter->role != ROLE_IGNORED && rs_argument_undefined(parameter->position, parameter->size, &origin))
    report_undefined(call, parameter, origin);
}

// ---- Handles ----

THREAD_LOCAL Conversions converted;

void note_conversion(Call *call) {
  if (rs_any_argument_undefined(1) && rs_argument_undefined(0, call->contract->parameters[0].size, &converted.origin)) {
    converted.was_undefined = true;
    converted.any_request_was |= call->contract->variant == HANDLE_REQUEST;
    converted.from_undefined = call->result;
  } else {
    converted.from_defined = call->result;
  }
}

void check_converted_requests(Call *call) {
  Name name = has_arg(call, ARG_requests) ? ARG_requests : ARG_request;
  if (has_arg(call, name)) report_undefined(call, parameter_of(call, name), converted.origin);
  converted.any_request_was = false;
}

Handle *check_unusual_handle(Call *call, const Parameter *parameter, Word value) {
  if (converted.was_undefined && value == converted.from_undefined && value != converted.from_defined)
    report_undefined(call, parameter, converted.origin);
  bool may_be_null = parameter->or_null || (parameter->kind == HANDLE_INFO && parameter->role == ROLE_HANDLE);
  if (may_be_null && value == handle_null(parameter->kind)) return NULL;
  Handle *handle = handle_check(call, parameter->name, parameter->kind, value);
  if (handle && !handle->type && (parameter->role == ROLE_DATATYPE || parameter->role == ROLE_DATATYPES)) {
    Finding finding = {.fault = FAULT_UNCOMMITTED_DATATYPE, .texts = {[1] = name_of(parameter)}};
    handle_relate(&finding, handle);
    call_raise_recoverable(call, &finding);
  }
  return handle;
}

static bool may_be_freed(const Handle *handle) {
  // Calls hand out predefined groups and error handlers as they do others, and the program frees what it gets.
  return !handle->constant || handle->kind == HANDLE_GROUP || handle->kind == HANDLE_ERRHANDLER;
}

static void check_handle_in_memory(Call *call, const Parameter *parameter, Word address) {
  if (!call_check_input(call, parameter->name, (Range){(uintptr_t)address, parameter->element})) return;
  check_handle(call, parameter, arg_element(call, parameter->name, 0));
  const Handle *handle = call->handles[parameter->position];
  if (handle && parameter->role == ROLE_FREE && !may_be_freed(handle))
    RAISE_RECOVERABLE(call, PREDEFINED_HANDLE_FREED, .texts = {[1] = handle->constant});
}

// ---- Values ----

void check_unusual_rank(Call *call, const Parameter *parameter, Word rank) {
  const Handle *scope = call->scope;
  Role role = parameter->role;
  if (rank == MPI_PROC_NULL && (role == ROLE_DEST || role == ROLE_SOURCE)) return;
  if (rank == MPI_ANY_SOURCE && role == ROLE_SOURCE) return;
  if (role == ROLE_ROOT && scope->is_inter && (rank == MPI_ROOT || rank == MPI_PROC_NULL)) return;
  char noun[MAX_TEXT];
  snprintf(noun, sizeof noun, "the %s", handle_noun(scope->kind));
  Finding finding = {.fault = FAULT_INVALID_RANK,
                     .numbers = {rank, scope->peers - 1},
                     .texts = {[1] = name_of(parameter), scope->constant ? scope->constant : noun}};
  handle_relate(&finding, scope);
  call_raise_recoverable(call, &finding);
}

void check_unusual_tag(Call *call, const Parameter *parameter, Word tag) {
  if (tag >= 0 && world.tag_limit == UNKNOWN_TAG_LIMIT) return;
  if (tag == MPI_ANY_TAG && parameter->role == ROLE_RECV_TAG) return;
  RAISE_RECOVERABLE(call, INVALID_TAG, .numbers = {tag, world.tag_limit}, .texts = {[1] = name_of(parameter)});
}

static void check_string(Call *call, const Parameter *parameter, const char *text) {
  if (!call_check_string(call, parameter->name, text) || !text || !parameter->operands[0]) return;
  Word limit = parameter->operands[0](call), length = (Word)strlen(text);
  if (length > limit)
    RAISE_RECOVERABLE(call, STRING_TOO_LONG, .numbers = {length, limit}, .texts = {[1] = name_of(parameter)});
}

// ---- Arrays ----

static void check_input_array(Call *call, const Parameter *parameter, Word address) {
  Range range = array_range(call, parameter, address);
  if (!call_check_input(call, parameter->name, range)) return;
  for (size_t i = 0; i < range.size / parameter->element && !call->rejected; i++) {
    Word value = arg_element(call, parameter->name, i);
    if (parameter->role != ROLE_COUNTS) checked_handle(call, parameter, value);
    else if (value < 0)
      RAISE_RECOVERABLE(call, NEGATIVE_ELEMENT, .numbers = {value, (Word)i}, .texts = {[1] = name_of(parameter)});
  }
}

// ---- Roles ----

void check_other_role(Call *call, const Parameter *parameter, Word value) {
  Name name = parameter->name;
  switch ((Role)parameter->role) {
  case ROLE_FREE:
  case ROLE_UPDATE: check_handle_in_memory(call, parameter, value); break;
  case ROLE_COUNT:
    RAISE_RECOVERABLE(call, NEGATIVE_COUNT, .numbers = {value}, .texts = {[1] = name_of(parameter)});
    break;
  case ROLE_VALID:
    if (!parameter->operands[0](call))
      RAISE_RECOVERABLE(call, INVALID_VALUE, .numbers = {value}, .texts = {[1] = name_of(parameter), parameter->rule});
    break;
  case ROLE_CALLBACK:
    if (value)
      set_arg(call, name,
              (Word)rs_checked_entry((void *)value, name == ARG_user_fn ? ENTRY_REDUCTION : ENTRY_CALLBACK));
    else if (!parameter->or_null) RAISE_RECOVERABLE(call, NULL_POINTER, .texts = {[1] = name_of(parameter)});
    break;
  case ROLE_STRING: check_string(call, parameter, (const char *)value); break;
  case ROLE_OUT_ARRAY:
  case ROLE_OUT_STRING: call_check_output(call, name, array_range(call, parameter, value)); break;
  case ROLE_COUNTS:
  case ROLE_HANDLES:
  case ROLE_DATATYPES: check_input_array(call, parameter, value); break;
  case ROLE_DISPLACEMENTS:
    call_check_displacements(call, name, array_range(call, parameter, value), parameter->with[0]);
    break;
  case ROLE_SEND_BUFFER:
  case ROLE_RECV_BUFFER:
    if (!parameter->or_in_place) RAISE_RECOVERABLE(call, IN_PLACE_NOT_ALLOWED, .texts = {[1] = name_of(parameter)});
    break;
  default: CHECK(!"check_role has this role");
  }
}

void check_buffers_apart(Call *call) {
  const Parameter *first = call->contract->parameters, *end = first + call->contract->parameter_count;
  for (const Parameter *written = first; written < end; written++) {
    for (const Parameter *read = first; written->role == ROLE_RECV_BUFFER && read < end; read++) {
      if (read->role != ROLE_SEND_BUFFER) continue;
      Buffer from = call_buffer(call, read->name), to = call_buffer(call, written->name);
      buffers_check_disjoint(call, &from, &to);
    }
  }
}
