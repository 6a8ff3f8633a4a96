// rows.h: the words in which the tables of contracts are written.
#pragma once
#include "runtime/devices/contract.h"

#define ROW(function, ...) {.name = #function, __VA_ARGS__},
#define WRITES(...) .outputs = {__VA_ARGS__}
#define HANDLE(pointer) \
  { pointer, sizeof(void *) }
#define INTEGER(pointer) \
  { pointer, sizeof(int) }

// It only needs to run natively, because it is slow or starts threads.
#define NATIVE .action = ACTION_NONE
#define ALLOCATES(kind) .action = ACTION_ALLOCATE, .memory = PLACE_##kind, .to = 1, .size = 2, WRITES(HANDLE(1))
#define ALLOCATES_PITCHED \
  .action = ACTION_ALLOCATE_PITCHED, .memory = PLACE_DEVICE, .to = 1, .size = 2, .count = 4, \
  WRITES(HANDLE(1), HANDLE(2))
#define REGISTERS .action = ACTION_REGISTER, .to = 1, .size = 2
#define UNREGISTERS FREES, .memory = PLACE_MAPPED
#define FREES .action = ACTION_FREE, .to = 1, .traits = TRAIT_WAITS
#define FREES_IN_STREAM_ORDER .action = ACTION_FREE, .to = 1
#define RESETS .action = ACTION_RESET
#define NEW_STREAM .action = ACTION_NEW_STREAM, .stream = 1, WRITES(HANDLE(1))
#define NEW_EVENT .action = ACTION_NEW_EVENT, .event = 1, WRITES(HANDLE(1))

// Without a stream, a command goes to the default one.
#define COMMAND .action = ACTION_ENQUEUE
#define COMMAND_IN(argument) COMMAND, .stream = argument
#define ASYNC_IN(argument) .stream = argument, .traits = TRAIT_ASYNC
#define COPIES(destination, source, bytes) COMMAND, .to = destination, .from = source, .size = bytes
#define FILLS(element, elements) COMMAND, .to = 1, .unit = element, .size = elements
// A copy whose memory is not followed, as for arrays and three dimensions. It may be one that the host waits for.
#define OTHER_COPY COMMAND, .traits = TRAIT_TRANSLATED | TRAIT_WAITS
#define OTHER_COPY_IN(argument) OTHER_COPY, .stream = argument
// The host may poll what such a command writes, which is a wait that cannot be seen.
#define SIGNALS_FROM(argument) COMMAND_IN(argument), .traits = TRAIT_WAITS

#define WAITS_FOR_STREAM COMMAND_IN(1), .traits = TRAIT_WAITS
#define WAITS_FOR_EVENT(argument) .action = ACTION_WAIT, .awaits = argument
#define WAITS_FOR_ALL .action = ACTION_WAIT
#define CALLS_BACK .action = ACTION_CALL_BACK, .stream = 1, .callback = 2, .data = 3

// cuPointerGetAttributes, and HIP's function of the same form.
Range allocation_by_attributes(void *query, uintptr_t address);
