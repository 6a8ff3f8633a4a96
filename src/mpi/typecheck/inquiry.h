// inquiry.h: the supervisor's answers about variables. Each is asked for once and kept for ever. Any thread may call.
#pragma once
#include "mpi/core/call.h"
#include "record/variable.h"

const VariableAnswer *inquire(VariableQuestion question); // the whole list; empty if the supervisor is gone
const VariableAnswer *inquire_static(CodeRef address);    // ASK_STATIC, once for all the bytes of a variable

static inline const VariableAnswer *inquire_type(TypeId type) {
  return inquire((VariableQuestion){.topic = ASK_TYPE, .number = type});
}

// Whether the code belongs to the program, and has debug information.
bool is_described(CodeRef code);
// The frame that called the binding, if it has debug information, and the frame that it called.
bool find_fortran_caller(Call *call, CodeRef *caller, CodeRef *callee);
