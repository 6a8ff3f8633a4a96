// loop_versions.c: tells whether a branch only chooses between two versions of a loop that do the same.
// Loop unswitching lifts `guard && value > 0` out of a loop, and may test the value first. With the guard off both
// versions have one meaning, but each was optimised by itself, so their code differs. So both get a dry run.
#include "runtime/arch/x86_64/rules/dry_run.h"
#include "runtime/arch/x86_64/rules/liveness.h"

typedef struct {
  Machine start;
  uintptr_t ways[2];
  DryRun runs[2];
  bool agree;
} Comparison;

static uintptr_t pc_of(const DryRun *run) { return run->machine.registers.pc; }

static bool make_same_calls(const DryRun *a, const DryRun *b) {
  for (size_t i = 0; i < min_size(a->call_count, b->call_count); i++) {
    const DryCall *x = &a->calls[i], *y = &b->calls[i];
    if (x->target != y->target) return false;
    FOR_EACH_SLOT(slot, x->unread | y->unread) if (x->values[slot] != y->values[slot]) return false;
  }
  return true;
}

// ---- Ways that meet again ----

static bool left_same_memory(const DryRun *run, const DryRun *other) {
  uintptr_t sp = run->machine.registers.general[RSP];
  size_t dead = run->state == RETURNED ? 1 << 20 : 0;
  EACH_IN_TABLE(DryFact, fact, &run->facts) {
    if (fact->key.minor != HOLDS || range_holds((Range){sp - dead, dead}, fact->key.major)) continue;
    if (dry_run_byte(other, fact->key.major) != fact->number) return false;
  }
  return true;
}

static bool are_in_same_state(const DryRun *a, const DryRun *b) {
  if (pc_of(a) != pc_of(b) || a->call_count != b->call_count) return false;
  FOR_EACH_SLOT(slot, live_registers(pc_of(a), FOLLOWED_SLOTS, a->unread | b->unread) | SLOT(RSP))
  if (machine_word(&a->machine, slot) != machine_word(&b->machine, slot)) return false;
  return make_same_calls(a, b) && left_same_memory(a, b) && left_same_memory(b, a);
}

// Even a loop that ends in its first round has tested its guard and its count. Without this, the two sides of any `if`
// would pass where they happen to compute equal values.
static bool look_like_loops(const DryRun *a, const DryRun *b) { return min_size(a->branches, b->branches) >= 2; }

static void run_until(DryRun *run, uintptr_t pc) {
  while (run->state == RUNNING && pc_of(run) != pc) dry_run_step(run);
}

// A loop for the last few elements may be shared, and be reached with different counts. Then the return decides.
static bool agree_from(Comparison *comparison, uintptr_t meeting) {
  DryRun *a = &comparison->runs[0], *b = &comparison->runs[1];
  for (unsigned way = 0; way < 2; way++) {
    dry_run_start(&comparison->runs[way], &comparison->start, comparison->ways[way]);
    run_until(&comparison->runs[way], meeting);
  }
  if (!look_like_loops(a, b)) return false;
  if (are_in_same_state(a, b)) return true;
  run_until(a, 0);
  run_until(b, 0);
  return a->state == RETURNED && b->state == RETURNED && a->stored == b->stored && are_in_same_state(a, b);
}

// ---- Loops that are too long to finish ----

// One may be ahead, and may work in another order within a vector. So only the first half of what both did counts.
static bool begins_like(const DryRun *run, const DryRun *other) {
  bool has_effects = run->stored || other->stored || run->call_count || other->call_count;
  size_t shared = has_effects ? min_size(run->stored, other->stored) : min_size(run->accumulated, other->accumulated);
  EACH_IN_TABLE(DryFact, fact, &run->facts) {
    bool counts = has_effects ? fact->key.minor >= STORED_ONCE : fact->key.minor == ACCUMULATED;
    if (counts && fact->number <= shared / 2 && !table_find(&other->facts, fact->key.major, fact->key.minor))
      return false;
  }
  bool may_be_behind =
      other->state == TOO_LONG || (other->stored >= run->stored && other->call_count >= run->call_count);
  return (shared || run->call_count) && !run->call_count == !other->call_count && may_be_behind;
}

static bool agree_so_far(const DryRun *a, const DryRun *b) {
  return a->state != CANNOT_FOLLOW && b->state != CANNOT_FOLLOW && a->looped && b->looped && make_same_calls(a, b) &&
         begins_like(a, b) && begins_like(b, a);
}

// ---- Both ----

// Runs the ways in step until one comes where the other has been. Returns that place, or 0.
static uintptr_t run_until_they_meet(DryRun runs[2]) {
  for (unsigned way = 0; runs[0].state == RUNNING || runs[1].state == RUNNING; way = !way) {
    if (runs[way].state != RUNNING) continue;
    if (table_find(&runs[!way].facts, pc_of(&runs[way]), EXECUTED)) return pc_of(&runs[way]);
    dry_run_step(&runs[way]);
  }
  return runs[0].state == RETURNED && runs[1].state == RETURNED ? pc_of(&runs[0]) : 0;
}

static void compare(void *argument) {
  Comparison *comparison = argument;
  DryRun *runs = comparison->runs;
  lock_acquire(&translator_lock);
  for (unsigned way = 0; way < 2; way++) dry_run_start(&runs[way], &comparison->start, comparison->ways[way]);
  uintptr_t meeting = run_until_they_meet(runs);
  comparison->agree = meeting ? agree_from(comparison, meeting) : agree_so_far(&runs[0], &runs[1]);
  for (unsigned way = 0; way < 2; way++) table_free(&runs[way].facts);
  lock_release(&translator_lock);
}

bool loop_versions_agree(const Step *step, uintptr_t first, uintptr_t second) {
  Comparison comparison = {.ways = {first, second}};
  dry_run_capture(step, &comparison.start);
  rs_with_vectors_saved(compare, &comparison);
  return comparison.agree;
}
