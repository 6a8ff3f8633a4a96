// reclaim.h: hands back shadow pages of large blocks that the program has since filled. They then all are the kernel's
// one zero page, which halves the program's memory and keeps the checks of a large array in the first-level cache.
#pragma once
#include "runtime/base/base.h"

void reclaim_start(void);
void reclaim_watch(Range pages); // they have just become fresh

extern uint64_t reclaim_due __attribute__((visibility("hidden"))); // by cycle_count; 0 is never
void reclaim_now(void);
// For places that a running program passes now and then. It takes a small, bounded share of the time.
static inline void shadow_reclaim(void) {
  if (UNLIKELY(reclaim_due) && cycle_count() >= reclaim_due) reclaim_now();
}
