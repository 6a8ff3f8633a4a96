// fortran_calls.h: the arguments of Fortran calls that no explicit interface has checked.
#pragma once
#include "mpi/core/call.h"

// The frame that called the binding, if it has debug information, and the frame that it called.
bool find_fortran_caller(Call *call, CodeRef *caller, CodeRef *callee);
bool check_fortran_statement(Call *call); // their number and kinds; false after a finding
