#include "runtime/heap/leaks.h"
#include "runtime/base/channel.h"
#include "runtime/heap/by_stack.h"
#include "runtime/heap/misuse.h"
#include "runtime/heap/owners.h"
#include "runtime/heap/reach.h"
#include "runtime/heap/roots.h"
#include "runtime/heap/usage.h"
#include "runtime/languages/main_frame.h"
#include "runtime/languages/runtimes.h"

typedef struct {
  StackId stack;
  Owner owner;
  LeakTotals totals;
  uint64_t lost_through; // the bytes that only its definitely lost blocks point to
} Group;

static ByStack groups = {.entry_bytes = sizeof(Group)};
static LeakTotals totals;

static void add(Amount *sum, Amount amount) { *sum = (Amount){sum->bytes + amount.bytes, sum->blocks + amount.blocks}; }

static void add_to_group(Block block, void *unused) {
  (void)unused;
  Reach reach = block.record->reach;
  if (reach == REACH_KEPT) return;
  Group *group = by_stack_entry(&groups, block.record->allocated);
  LeakTotals *own = &group->totals;
  group->owner = block.record->owner;
  if (reach == REACH_SHIFTED) reach = REACH_POSSIBLE;
  add(reach == REACH_LOST       ? &own->definite
      : reach == REACH_POSSIBLE ? &own->possible
      : reach == REACH_CERTAIN  ? &own->reachable
                                : &own->indirect,
      (Amount){block.range.size, 1});
  if (reach == REACH_LOST) group->lost_through += reach_charge(block);
}

static void judge_group(void *entry) {
  Group *group = entry;
  LeakTotals *own = &group->totals;
  group->owner = owner_by_stack(group->stack, group->owner);
  if (group->owner == OWNER_LIBRARY ? !rs_settings()->mpi_internals
                                    : group->owner == OWNER_LOADER || is_allocated_for_runtime(group->stack))
    *own = (LeakTotals){0};
  if (group->owner != OWNER_LIBRARY && is_kept_for_good(group->stack)) own->reachable = own->possible = (Amount){0};
  if (own->definite.blocks == 1 && main_frame_may_have_dropped(group->stack)) own->definite = (Amount){0};
  add(&totals.definite, own->definite);
  add(&totals.indirect, own->indirect);
  add(&totals.possible, own->possible);
  add(&totals.reachable, own->reachable);
}

static void report(const Group *group, Fault fault, LeakKind kind, Amount amount, uint64_t lost_through) {
  if (!amount.blocks || !(rs_settings()->leaks_shown & kind)) return;
  rs_raise(&(Finding){.fault = fault,
                      .flags = group->owner == OWNER_LIBRARY ? FINDING_IN_LIBRARY : 0,
                      .stack = group->stack,
                      .numbers = {amount.bytes + lost_through, amount.blocks, lost_through, amount.bytes, [7] = kind}});
}

static void report_group(void *entry) {
  const Group *group = entry;
  const LeakTotals *own = &group->totals;
  report(group, group->lost_through ? FAULT_LEAK_WITH_OTHERS : FAULT_LEAK, LEAK_DEFINITE, own->definite,
         group->lost_through);
  report(group, FAULT_LEAK_INDIRECT, LEAK_INDIRECT, own->indirect, 0);
  report(group, FAULT_LEAK_POSSIBLE, LEAK_POSSIBLE, own->possible, 0);
  report(group, FAULT_LEAK_REACHABLE, LEAK_REACHABLE, own->reachable, 0);
}

LeakTotals leaks_search(LeakSearch search, const Site *site) {
  // Not a Lock, because a thread that waits here must still be stoppable.
  static bool searching;
  while (__atomic_test_and_set(&searching, __ATOMIC_ACQUIRE)) RAW_SYSCALL(SYS_sched_yield);
  totals = (LeakTotals){0};
  bool possible = roots_open(site);
  bool wants_reachable = search != SEARCH_AT_EXIT || rs_settings()->leaks_shown & LEAK_REACHABLE;
  if (possible && (reach_classify(wants_reachable) || wants_reachable)) reach_visit_blocks(add_to_group, NULL);
  roots_close(search == SEARCH_AT_EXIT);

  if (!possible) rs_incomplete("there was no search for leaks, because /proc/thread-self/maps cannot be read");
  by_stack_visit(&groups, judge_group);
  if (search != SEARCH_SILENTLY) by_stack_visit(&groups, report_group);
  by_stack_clear(&groups);
  LeakTotals result = totals;
  __atomic_clear(&searching, __ATOMIC_RELEASE);
  return result;
}

// ---- The end of the process ----

static void inspect_survivor(Block block, void *argument) {
  TotalsRecord *record = argument;
  if (block.record->owner == OWNER_LIBRARY) record->library_bytes += block.range.size;
  if (!block.record->skips_canaries && !canaries_intact(block.range, block.record->slack)) misuse_damage(block, NULL);
}

void heap_finish(const Site *site) {
  TotalsRecord record = {.peak_bytes = usage.peak};
  blocks_visit_live(inspect_survivor, &record);
  if (rs_settings()->leak_check) leaks_search(SEARCH_AT_EXIT, site);
  if (usage.by_site) usage_send_profile();
  channel_send(RECORD_TOTALS, &record, sizeof record, NULL, 0);
}
