// streams.h: the order of work on devices, and the asynchronous copies that the host has not waited for.
// Any thread may call. A wait by one thread counts for all. Where the order is not known, more is assumed, never less.
#pragma once
#include "runtime/devices/pending.h"

typedef struct Stream Stream;

void streams_start(void);
// The order that CUDA gives its legacy default stream holds between it and each blocking stream.
enum { LEGACY_STREAM = 1, PER_THREAD_STREAM = 2 };
Stream *stream_of(uintptr_t handle, bool is_blocking); // the flag counts for a handle that is new
void stream_created(uintptr_t handle, bool is_blocking);

// A command is given to a stream in these steps, of which only the first is needed.
void stream_enqueue(Stream *stream, bool after_all);
void stream_await(Stream *stream, uintptr_t event);
void stream_add_copy(Stream *stream, const CopyOperand *operand);
void event_record(uintptr_t event, const Stream *stream); // with no stream, the event stands for no work
void event_forget(uintptr_t event);

// The host has waited.
void stream_completed(const Stream *stream);
void event_completed(uintptr_t event);
void all_work_completed(void);
