// elements.h: rejects a call for one element of an array that it is given.
#pragma once
#include "mpi/core/call.h"

static inline void reject_element(Call *call, Name array, Word index, const char *why) {
  RAISE_RECOVERABLE(call, INVALID_ELEMENT, .numbers = {arg_element(call, array, index), index},
                    .texts = {[1] = argument_names[array], why});
}
