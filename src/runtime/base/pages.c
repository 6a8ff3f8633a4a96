// The runtime's own memory comes from one reserved space, so that it never lies beside the program's mappings and
// takes few of the kernel's.
#include "arch_layout.h"
#include "runtime/base/base.h"
#include <errno.h>
#include <sys/mman.h>

enum { SIZE_CLASSES = 64, MAX_NOTED = 1024 };

typedef struct FreeRun {
  struct FreeRun *next;
} FreeRun;

static Lock lock;
static size_t used;
static FreeRun *free_runs[SIZE_CLASSES];
static Range noted[MAX_NOTED];
static size_t noted_count;

static long map_untouched(Range range, int protection, int placement) {
  long result = RAW_SYSCALL(SYS_mmap, range.start, range.size, protection,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0);
  if (!syscall_failed(result)) RAW_SYSCALL(SYS_madvise, result, range.size, MADV_DONTDUMP);
  return result;
}

bool pages_reserve(Range range, int protection) {
  long result = map_untouched(range, protection, MAP_FIXED_NOREPLACE);
  if (result == -ENOMEM)
    rs_fail("cannot reserve addresses for shadow memory; it needs `ulimit -v unlimited`, `ulimit -d unlimited` and "
            "vm.overcommit_memory 0 or 1");
  return (uintptr_t)result == range.start;
}

void pages_reset(Range range) {
  if (syscall_failed(map_untouched(range, PROT_READ | PROT_WRITE, MAP_FIXED)))
    rs_fail("the kernel refused a mapping; raise vm.max_map_count");
}

bool pages_start(void) {
  lock_enrol(&lock, ORDER_PAGES);
  pages_note_own(OWN_SPACE);
  return pages_reserve(OWN_SPACE, PROT_READ | PROT_WRITE);
}

// Addresses cost nothing, so runs have a power of two of them.
static unsigned class_of(size_t size) { return 64 - __builtin_clzll(max_size(size, PAGE_BYTES) - 1); }

void *pages_map(size_t size) {
  if (size > OWN_SPACE.size / 4) rs_fail("out of memory for the checker's own data");
  unsigned class = class_of(size);
  lock_acquire(&lock);
  FreeRun *run = free_runs[class];
  if (run) {
    free_runs[class] = run->next;
    run->next = NULL;
  } else if (used + (1ULL << class) <= OWN_SPACE.size) {
    run = (FreeRun *)(OWN_SPACE.start + used);
    used += 1ULL << class;
  }
  lock_release(&lock);
  if (!run) rs_fail("out of memory for the checker's own data");
  return run;
}

void pages_unmap(void *pages, size_t size) {
  pages_reset((Range){(uintptr_t)pages, round_up(size, PAGE_BYTES)});
  FreeRun *run = pages;
  lock_acquire(&lock);
  run->next = free_runs[class_of(size)];
  free_runs[class_of(size)] = run;
  lock_release(&lock);
}

void pages_note_own(Range range) {
  lock_acquire(&lock);
  size_t at = 0;
  while (at < noted_count && range_end(noted[at]) != range.start && noted[at].start != range_end(range)) at++;
  CHECK(at < MAX_NOTED);
  if (at == noted_count) noted[noted_count++] = range;
  else noted[at] = (Range){min_size(noted[at].start, range.start), noted[at].size + range.size};
  lock_release(&lock);
}

Range pages_own_after(uintptr_t address) {
  Range nearest = {0};
  lock_acquire(&lock);
  for (size_t i = 0; i < noted_count; i++)
    if (range_end(noted[i]) > address && (!nearest.size || noted[i].start < nearest.start)) nearest = noted[i];
  lock_release(&lock);
  return nearest;
}
