// What a failed test leads to: a verdict, new bounds, a loop that is tested in every round, or no more tests.
#include "runtime/bounds/function.h"

THREAD_LOCAL FailedTest failed_test;

// A test that fails all the time with no fault, as when a short routine is called for one array after another, costs
// too much. It is retired, unless the thread does much else between such failures.
static bool has_used_its_budget(CheckState *state) {
  enum { MISSES = 500, PROBES = 16, RARE_CYCLES = 30000 };
  static THREAD_LOCAL uint64_t last_miss;
  uint64_t now = cycle_count();
  state->misses += state->is_probe || now - last_miss < RARE_CYCLES;
  last_miss = now;
  return state->misses >= (state->is_probe ? PROBES : MISSES);
}

static bool check_string(const BoundsCheck *check, const Site *site, FailedTest failed) {
  Range range = {failed.address, failed.more * check->accesses->size};
  return !bounds_check_range(range, check->accesses->writes, NULL, *site);
}

static Object learn_loop_bounds(const BoundsCheck *check, const Site *site, uintptr_t address) {
  Object object = object_at(address, site);
  if (check->needs_red_zones && object.kind == OBJECT_HEAP_BLOCK) object.range = HEAP_SPACE;
  thread_cells[check->state->cell] = (Cell){object.range.start, object.range.size, 0};
  return object;
}

static bool vouches_for_loop(const BoundsCheck *check, const Object *object, FailedTest failed) {
  if (check->needs_red_zones) return object->kind == OBJECT_HEAP_BLOCK || (!object->kind && object->range.size);
  return range_contains(object->range, (Range){failed.address, check->span}) &&
         range_contains(object->range, (Range){failed.more, check->span});
}

static void copy_pinned(const CheckState *state, Range *pinned) {
  size_t size = __atomic_load_n(&state->pinned.size, __ATOMIC_ACQUIRE);
  if (!size || pinned->size) return;
  pinned->start = state->pinned.start;
  __atomic_store_n(&pinned->size, size, __ATOMIC_RELEASE);
}

Range bounds_test_failed(BoundsCheck *check, Range *pinned, const Site *site) {
  CheckState *state = check->state;
  if (state->is_retired) return state->code;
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
  bool is_guard = check->kind == CHECK_LOOP || check->looks_ahead || check->needs_red_zones;
  if (is_guard && !check->loop->tests_every_round && !vouches_for_loop(check, &object, failed)) {
    check->loop->tests_every_round = true;
    return check->loop->tested;
  }
  if (!found && has_used_its_budget(state)) state->is_retired = true;
  return state->is_retired ? state->code : (Range){0};
}
