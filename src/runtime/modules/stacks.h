// stacks.h: the depot behind StackId; api.h has its functions.
#pragma once

void stacks_start(void);
