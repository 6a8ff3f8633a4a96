// pending.h: the memory of copies that may still be running. The host's accesses to it draw a finding.
// Only streams.c calls, with pending_lock held.
#pragma once
#include "base/intervals.h"
#include "runtime/api/devices.h"
#include "runtime/base/base.h"

// `count` rows of `width` bytes, each `pitch` bytes after the last.
typedef struct {
  uintptr_t start;
  size_t width, pitch, count;
} PitchedRange;
static inline Range pitched_row(PitchedRange rows, size_t row) {
  return (Range){rows.start + row * rows.pitch, rows.width};
}
static inline Range pitched_span(PitchedRange rows) {
  return (Range){rows.start, rows.width && rows.count ? (rows.count - 1) * rows.pitch + rows.width : 0};
}

// The source or the destination of a copy.
typedef struct {
  PitchedRange rows;
  bool writes;
  bool on_host; // the program's instructions can reach it
  const char *function;
  StackId started;
} CopyOperand;

// Those of one stream, in their order. Tickets grow with time, over all streams.
typedef struct {
  List copies;
} CopyQueue;

extern Lock pending_lock;
uint64_t pending_add(CopyQueue *queue, const CopyOperand *operand); // returns its ticket
bool pending_any(const CopyQueue *queue, uint64_t up_to_ticket);
void pending_complete(CopyQueue *queue, uint64_t up_to_ticket);

// Anyone may use these two.
void pending_forget(Range freed);
// While it is above zero, the thread's accesses are in stream order: it checks a copy, or runs a stream's callback.
extern THREAD_LOCAL int in_stream_order;
