// runs.h: the shadow of a whole MPI buffer in one call, however many runs of bytes its datatype has.
#pragma once
#include "runtime/api/api.h"

#pragma GCC visibility push(default)

// `count` runs of `size` bytes each, `stride` bytes apart.
typedef struct {
  int64_t offset, stride;
  size_t size, count;
} StridedRun;

// `copies` copies of a list, `extent` bytes apart. The offsets of the first count from `base`.
typedef struct {
  uintptr_t base;
  const StridedRun *list;
  size_t length;
  int64_t copies, extent;
} Runs;

// What rs_inspect finds, together with the Mark bits of the same bytes.
enum {
  FOUND_UNDEFINED = 3, // either bit
  FOUND_SUSPECT = 4,   // rs_addressable_prefix must look closer; the other bits then mean nothing
};
// Looks at `runs`, or at all of `reach` if that is NULL. Nothing is suspect if those bytes are addressable, and all of
// `reach`, which holds them, lies in one heap block or in other memory that is mapped.
unsigned rs_inspect(Range reach, const Runs *runs, bool for_writing, const Site *site);

// As rs_mark and rs_unmark. `span` holds the runs.
void rs_mark_runs(Range span, const Runs *runs, unsigned marks);
void rs_unmark_runs(Range span, const Runs *runs, unsigned marks);

#pragma GCC visibility pop
