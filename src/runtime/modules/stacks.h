// stacks.h: the depot behind StackId; api.h has its functions.
#pragma once
#include "runtime/api/api.h"

void stacks_start(void);
bool stack_is_latest(StackId stack); // it is the last that the calling thread walked, and so shows where it stands
