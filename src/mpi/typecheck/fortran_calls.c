#include "mpi/typecheck/fortran_calls.h"
#include "runtime/api/debuginfo.h"
#include <strings.h>

bool find_fortran_caller(Call *call, CodeRef *caller, CodeRef *callee) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(call_stack(call), &frames), i = 0;
  while (i < count && rs_role_of(frames[i]) == MODULE_MPI_BINDING) i++;
  if (i == 0 || i == count) return false;
  *caller = frames[i];
  *callee = frames[i - 1];
  return rs_has_debuginfo(*caller);
}

// The binding stores the error code through whatever the register or stack slot after the last real argument holds.
static bool check_argument_count(Call *call, int64_t given) {
  int64_t wanted = call->contract->parameter_count + 1 - (has_arg(call, ARG_argc) ? 2 : 0);
  if (given == wanted || call->contract->id == ID_MPI_Pcontrol) return true; // which has no ierror
  call_raise(call, &(Finding){.fault = given == wanted - 1 ? FAULT_IERROR_MISSING : FAULT_ARGUMENT_COUNT,
                              .numbers = {given, wanted}});
  return false;
}

static bool check_argument_kinds(Call *call, const VariableAnswer *arguments) {
  if (call_is(call, TRAIT_NARROW)) return true;
  for (unsigned i = 0; i < call->contract->parameter_count; i++) {
    const Parameter *parameter = &call->contract->parameters[i];
    if (parameter->position >= arguments->count || !parameter->fortran_kind) continue;
    const Variable *given = &arguments->variables[parameter->position];
    if (!given->unit || given->unit >= (int64_t)sizeof(Word)) continue;
    RAISE(call, INTEGER_TOO_NARROW, .numbers = {given->unit},
          .texts = {[1] = argument_names[parameter->name], given->name, parameter->fortran_kind});
    call->has_bad_argument = true;
    return false;
  }
  return true;
}

bool check_fortran_statement(Call *call) {
  VariableQuestion question = {.topic = ASK_ARGUMENTS, .number = call->contract->id};
  if (!find_fortran_caller(call, &question.code, &question.callee)) return true;
  const VariableAnswer *answer = rs_query(question);
  if (!answer->yes || strcasecmp(answer->type.name, call_name(call)) != 0) return true;
  return check_argument_count(call, answer->type.size) && check_argument_kinds(call, answer);
}
