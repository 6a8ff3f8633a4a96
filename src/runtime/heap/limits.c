#include "runtime/heap/limits.h"
#include "runtime/base/mappings.h"
#include "runtime/heap/usage.h"
#include <errno.h>
#include <sys/mman.h>

enum { ADDRESSES, DATA, LIMITS };
static const int resources[LIMITS] = {[ADDRESSES] = RLIMIT_AS, [DATA] = RLIMIT_DATA};
static struct rlimit limits[LIMITS] = {{RLIM_INFINITY, RLIM_INFINITY}, {RLIM_INFINITY, RLIM_INFINITY}};
// Outside the heap: what was mapped when they were last counted, and all that has been allowed since.
static size_t mapped_at_most[LIMITS];

static void tell_kernel(int which, struct rlimit limit) {
  RAW_SYSCALL(SYS_prlimit64, 0, resources[which], &limit, NULL);
}

void limits_start(void) {
  for (int i = 0; i < LIMITS; i++) {
    RAW_SYSCALL(SYS_prlimit64, 0, resources[i], NULL, &limits[i]);
    if (limits[i].rlim_cur < limits[i].rlim_max)
      tell_kernel(i, (struct rlimit){limits[i].rlim_max, limits[i].rlim_max});
    mapped_at_most[i] = SIZE_MAX / 2;
  }
}

long limit_change(int resource, const struct rlimit *given, struct rlimit *old) {
  struct rlimit *limit = &limits[resource == RLIMIT_DATA], before = *limit;
  if (given && given->rlim_cur > given->rlim_max) return -EINVAL;
  if (given && given->rlim_max > limit->rlim_max && RAW_SYSCALL(SYS_geteuid)) return -EPERM;
  if (given) *limit = *given;
  if (old) *old = before;
  return 0;
}

// The heap is counted by its blocks.
static bool count_mapping(const Mapping *mapping, void *argument) {
  size_t *mapped = argument;
  Range range = mapping->range;
  if (ranges_overlap(HEAP_SPACE, range) || ranges_overlap(pages_own_after(range.start), range)) return true;
  mapped[ADDRESSES] += mapping->range.size;
  if (mapping->protection & PROT_WRITE && !mapping->shared) mapped[DATA] += mapping->range.size;
  return true;
}

static bool fits(size_t bytes, bool is_data) {
  size_t heap = (size_t)larger(usage.bytes, 0);
  for (int i = 0; i < (is_data ? LIMITS : DATA); i++) {
    rlim_t limit = limits[i].rlim_cur;
    if (limit != RLIM_INFINITY && (bytes > limit || mapped_at_most[i] + heap > limit - bytes)) return false;
  }
  return true;
}

static bool allow(size_t bytes, bool is_data) {
  if (LIKELY(fits(bytes, is_data))) return true;
  size_t mapped[LIMITS] = {0};
  mappings_visit(count_mapping, mapped);
  memcpy(mapped_at_most, mapped, sizeof mapped);
  return fits(bytes, is_data);
}

bool limits_allow_heap(size_t bytes) { return allow(bytes, true); }

bool limits_allow_mapping(size_t bytes, bool is_data) {
  if (!allow(bytes, is_data)) return false;
  for (int i = 0; i < LIMITS; i++)
    mapped_at_most[i] = min_size(mapped_at_most[i] + min_size(bytes, SIZE_MAX / 4), SIZE_MAX / 2);
  return true;
}

void limits_hand_over(bool to_checked_program) {
  for (int i = 0; i < LIMITS; i++)
    if (limits[i].rlim_cur != RLIM_INFINITY)
      tell_kernel(i, (struct rlimit){limits[i].rlim_cur, to_checked_program ? RLIM_INFINITY : limits[i].rlim_max});
}
