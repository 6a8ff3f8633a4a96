// plain_ranges.h: ranges whose shadow is known to be zero, so that a loop can be tested once for all its rounds.
// Invariant: whoever may make a zero shadow byte anything else calls plain_ranges_forget first. Dying frames do not,
// and a scan could miss another thread's write, so there are ranges only while all translated code runs on one stack.
#pragma once
#include "runtime/shadow/shadow.h"

enum {
  PLAIN_RANGES = 256,
  SMALLEST_PLAIN_RANGE = SMALLEST_PAGE,
  SHORT_WRITE = 64, // if one of up to this size reaches a range, it begins in a page that has a number
};

// Translated code reads this. The number of a page may be out of date, but every range is true.
typedef struct {
  uintptr_t starts[PLAIN_RANGES], ends[PLAIN_RANGES]; // range 0 is empty
  uint8_t by_page[];
} PlainRanges;
extern PlainRanges *plain_ranges __attribute__((visibility("hidden")));

void plain_ranges_start(void);

// The range must have shadow. Any thread may call, from any instruction.
void plain_ranges_forget_slowly(Range range);
static inline void plain_ranges_forget(Range range) {
  if (HAS_TRANSLATOR && (range.size > SHORT_WRITE || UNLIKELY(plain_ranges->by_page[range.start / PAGE_BYTES])))
    plain_ranges_forget_slowly(range);
}
void plain_ranges_forget_all(void);

// Each translated thread calls this before it runs on a stack. The first call names the one that is allowed.
void plain_ranges_note_stack(uintptr_t sp);
extern bool plain_ranges_ended __attribute__((visibility("hidden")));

Range plain_range_at(uintptr_t address); // as translated code finds it; empty if it finds none
// Scans the shadow around `address`, but not beyond `within`. Afterwards plain_range_at may know more.
void plain_range_learn(uintptr_t address, Range within);
