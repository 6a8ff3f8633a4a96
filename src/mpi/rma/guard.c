#include "mpi/rma/guard.h"
#include "base/table.h"

enum { GUARDED_BYTES = 256 };

struct Guard {
  Link link;
  Range memory, zone;
  StackId made;
  const char *made_by;
};

typedef struct {
  Range range;
  Touch touch;
  const Site *site;
} Touching;

ENROLLED_LOCK(lock, ORDER_MPI_TABLES)
static List guards;

// Vector code may load past the end and throw those lanes away, so a load counts only if it starts outside.
static bool is_hit(const Guard *guard, const Touching *touching) {
  Range range = touching->range;
  uintptr_t counted = touching->touch == TOUCH_STORE ? range.start + range.size - 1 : range.start;
  return counted >= guard->zone.start && range.start < guard->zone.start + guard->zone.size;
}

static void report_overrun(void *context) {
  const Touching *touching = context;
  lock_acquire(&lock);
  const Link *link = guards.first;
  while (link && !is_hit((const Guard *)link, touching)) link = link->later;
  Guard guard = link ? *(const Guard *)link : (Guard){0};
  lock_release(&lock);
  if (!link) return;
  rs_raise(&(Finding){.fault = touching->touch == TOUCH_STORE ? FAULT_WRITE_PAST_WINDOW : FAULT_READ_PAST_WINDOW,
                      .stack = rs_stack_at(touching->site),
                      .numbers = {(int64_t)touching->range.size, (int64_t)(touching->range.start - guard.memory.start),
                                  (int64_t)guard.memory.size},
                      .texts = {guard.made_by},
                      .related = {{.label = LABEL_WINDOW_CREATED, .stack = guard.made}}});
}

__attribute__((target("general-regs-only"))) static void on_touch(Range range, Touch touch, unsigned marks,
                                                                  const Site *site) {
  (void)marks;
  if (touch != TOUCH_FREE && guards.first) rs_with_vectors_saved(report_overrun, &(Touching){range, touch, site});
}

__attribute__((constructor)) static void watch_guards(void) { rs_on_touch(MARK_RECEIVING, on_touch); }

// The next page may belong to another mapping, which the program is free to use.
Guard *guard_new(Range memory, Call *call) {
  uintptr_t end = memory.start + memory.size;
  Range zone = {end, (size_t)smaller((int64_t)(-end % PAGE_BYTES), GUARDED_BYTES)};
  if (!memory.size || !zone.size || rs_addressable_prefix(zone, true, &call->site) < zone.size) return NULL;
  Guard *guard = NEW(Guard, 1);
  *guard = (Guard){.memory = memory, .zone = zone, .made = call_stack(call), .made_by = call_name(call)};
  lock_acquire(&lock);
  list_append(&guards, &guard->link);
  lock_release(&lock);
  rs_mark(zone, MARK_RECEIVING);
  return guard;
}

void guard_free(Guard **guard) {
  if (!*guard) return;
  rs_unmark((*guard)->zone, MARK_RECEIVING);
  lock_acquire(&lock);
  list_remove(&guards, &(*guard)->link);
  lock_release(&lock);
  rs_private_free(*guard);
  *guard = NULL;
}
