// What a failed test leads to: a verdict, new bounds, a loop that is tested in every round, or no more tests.
#include "runtime/base/budget.h"
#include "runtime/bounds/function.h"

THREAD_LOCAL FailedTest failed_test;

// A test that fails all the time with no fault, as when a short routine is called for one array after another, costs
// too much. Such tests are retired once failures have taken more than their share of the thread's time.
static bool has_used_its_budget(CheckState *state, uint64_t began) {
  enum { MISSES = 100, PROBES = 16, SHARE = 32, ALLOWANCE = 1 << 26, CYCLES_TO_LEAVE = 200, LONGEST = 1 << 14 };
  static THREAD_LOCAL Budget budget;
  uint64_t cost = min_size(cycle_count() - began, LONGEST); // a longer one has waited for an answer or a processor
  uint64_t debt = budget_spend(&budget, cost + CYCLES_TO_LEAVE, SHARE);
  state->misses += state->is_probe || debt > ALLOWANCE;
  return state->misses >= (state->is_probe ? PROBES : MISSES);
}

static bool check_string(const BoundsCheck *check, const Site *site, FailedTest failed) {
  Range range = {failed.address, failed.more * check->accesses->size};
  return !bounds_check_range(range, check->accesses->writes, NULL, *site);
}

static Object learn_loop_bounds(const BoundsCheck *check, const Site *site, uintptr_t address) {
  Object object = object_at(address, site);
  if (check->has_short_steps && object.kind == OBJECT_HEAP_BLOCK) object.range = HEAP_SPACE;
  thread_cells[check->state->cell] = (Cell){object.range.start, object.range.size, 0};
  return object;
}

static bool vouches_for_loop(const BoundsCheck *check, const Object *object, FailedTest failed) {
  if (check->has_short_steps && (!check->is_counted || !check->state->left_heap)) return true;
  return range_contains(object->range, (Range){failed.address, check->span}) &&
         range_contains(object->range, (Range){failed.more, check->span});
}

// Returns the code whose tests must change, now that the pointer has reached `object`.
static Range review_loops(const BoundsCheck *check, const Object *object, FailedTest failed) {
  CheckState *state = check->state;
  if (state->relies_on_red_zones && !state->left_heap && object->kind && object->kind != OBJECT_HEAP_BLOCK) {
    state->left_heap = true;
    return state->code;
  }
  if (!check->is_guard || check->loop->tests_every_round || vouches_for_loop(check, object, failed)) return (Range){0};
  check->loop->tests_every_round = true;
  return check->loop->tested;
}

static void copy_pinned(const CheckState *state, Range *pinned) {
  size_t size = __atomic_load_n(&state->pinned.size, __ATOMIC_ACQUIRE);
  if (!size || pinned->size) return;
  pinned->start = state->pinned.start;
  __atomic_store_n(&pinned->size, size, __ATOMIC_RELEASE);
}

Retranslation bounds_test_failed(BoundsCheck *check, Range *pinned, const Site *site) {
  CheckState *state = check->state;
  if (state->is_retired) return (Retranslation){state->code, true};
  uint64_t began = cycle_count();
  FailedTest failed = failed_test;
  Object object = {0};
  bool found = false;
  switch (check->kind) {
  case CHECK_OBJECT: found = check_objects(check, site, failed.address, &object); break;
  case CHECK_LOOP: object = learn_loop_bounds(check, site, failed.address); break;
  case CHECK_STRING: found = check_string(check, site, failed); break;
  case CHECK_SUBSCRIPTS: found = check_subscripts(check, site, failed.address); break;
  }
  if (pinned) copy_pinned(state, pinned);
  Range obsolete = review_loops(check, &object, failed);
  if (obsolete.size || found || !has_used_its_budget(state, began)) return (Retranslation){obsolete, !found};
  state->is_retired = true;
  if (!state->is_probe) remark_on_dropped_tests(check->function->facts, DROPPED_FOR_TIME);
  return (Retranslation){.obsolete = state->code};
}
