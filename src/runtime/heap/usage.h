// usage.h: how much of the heap the program uses, at its peak and by call site. Any thread may call.
#pragma once
#include "runtime/heap/block.h"

typedef struct {
  int64_t bytes, peak; // threads settle their accounts now and then, so the peak of several is a little off
  bool by_site;
} Usage;
extern Usage usage;
enum { MAX_UNSETTLED = 64 * KIB };
extern THREAD_LOCAL int64_t unsettled_bytes;

void usage_start(void);
void usage_settle(void);
void usage_add_to_site(StackId stack, int64_t bytes, int blocks);
void usage_send_profile(void);

static inline void usage_add(StackId stack, int64_t bytes, int blocks) {
  if (UNLIKELY(usage.by_site)) {
    usage_add_to_site(stack, bytes, blocks);
    return;
  }
  int64_t own = unsettled_bytes += bytes;
  if (UNLIKELY((uint64_t)(own + MAX_UNSETTLED) > 2UL * MAX_UNSETTLED)) usage_settle();
  if (blocks >= 0 && usage.bytes + unsettled_bytes > usage.peak) usage.peak = usage.bytes + unsettled_bytes;
}
