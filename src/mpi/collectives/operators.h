// operators.h: the predefined reduction operators, and the datatypes that each is defined for.
#pragma once
#include "mpi/buffers/buffer.h"

// The same on every rank. The other predefined operators follow these.
typedef enum {
  OPERATOR_NONE,
  OPERATOR_USER,
  OPERATOR_USER_IN_ORDER, // only from operator_to_agree_on
  OPERATOR_NO_OP,
  OPERATOR_REPLACE,
} Operator;

Operator operator_of(const Call *call);          // of ARG_op; OPERATOR_NONE if the call has none, or ignores it
Operator operator_to_agree_on(const Call *call); // also tells whether the program's own commutes
const char *operator_name(Operator op);
// Raises a finding unless the call's operator is defined for `type`.
void operator_check_type(Call *call, const Datatype *type);
void operator_check_reduction(Call *call, const Buffer *operands); // likewise, and that it is not one-sided only
// Whether the call's operator computes with every byte of the operands, so that all must be defined.
bool operator_uses_all(const Call *call, const Buffer *operands);

// For a fault that the library may survive: it is left to decide whether the job goes on.
static inline void call_object(Call *call, Finding *finding) {
  if (errors_are_fatal(call->scope)) call_raise(call, finding);
  else call_raise_recoverable(call, finding);
}
#define OBJECT(call, id, ...) call_object(call, &(Finding){.fault = FAULT_##id, __VA_ARGS__})
