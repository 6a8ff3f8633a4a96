// Decides whether it is a fault that one pointer reached two objects, and raises the finding.
#include "runtime/bounds/function.h"
#include "runtime/bounds/objects.h"
#include "runtime/check/report.h"
#include "runtime/debuginfo/terms.h"
#include "runtime/findings/findings.h"

typedef struct {
  Range range;
  bool writes;
  const char *routine; // NULL for an instruction
  Site site;
} Overrun;

static bool is_storage(const Object *object) { return object->kind >= OBJECT_VARIABLE; }

// ---- Findings ----

// The variable in scope whose own bytes, or whose run-time allocation, the object is.
static const Variable *variable_of(const Object *object, const Site *site) {
  const Variable *found = NULL;
  uintptr_t start;
  EACH_VARIABLE(variable, query_variables(&object->frame)) {
    if (variable->at.indirect != (object->kind == OBJECT_STACK_ALLOCATION) || variable->flags & VARIABLE_DUMMY ||
        !rs_address_of(site, &object->frame, variable->at, &start) || !range_holds(object->range, start))
      continue;
    if (!found || variable->size > found->size) found = variable;
  }
  return found;
}

static const char *name_of(const Object *object, const Site *site) {
  if (object->kind == OBJECT_HEAP_BLOCK) return NULL;
  if (!object->on_stack) {
    const VariableAnswer *answer = rs_query_static(ASK_STATIC, code_ref_of(object->range.start));
    return answer->yes && answer->variables->name[0] ? answer->variables->name : "a static variable";
  }
  const Variable *variable = variable_of(object, site);
  if (variable && variable->name[0]) return variable->name;
  return object->kind == OBJECT_VARIABLE ? "a local variable" : "an array that was allocated on the stack";
}

static Fault fault_of(const Overrun *overrun, const Object *meant) {
  if (meant->kind == OBJECT_HEAP_BLOCK) return overrun->writes ? FAULT_WRITE_OTHER_BLOCK : FAULT_READ_OTHER_BLOCK;
  if (overrun->range.start < meant->range.start)
    return overrun->writes ? FAULT_WRITE_BEFORE_VARIABLE : FAULT_READ_BEFORE_VARIABLE;
  return overrun->writes ? FAULT_WRITE_PAST_VARIABLE : FAULT_READ_PAST_VARIABLE;
}

static void report_overrun(const Overrun *overrun, const Object *meant) {
  enum { MAX_DEFINED = 1 << 16 };
  const Site *site = &overrun->site;
  Range range = overrun->range;
  uintptr_t first_bad = range_holds(meant->range, range.start) ? range_end(meant->range) : range.start;
  // What was read by mistake must not draw a second finding for being undefined.
  Range outside = {first_bad, min_size(range_end(range) - first_bad, MAX_DEFINED)};
  if (!overrun->writes) rs_mark_defined((Range){first_bad, rs_addressable_prefix(outside, false, site)});
  Finding finding = {
      .fault = fault_of(overrun, meant),
      .stack = rs_stack_at(site),
      .numbers = {(int64_t)range.size, (int64_t)(range.start - meant->range.start), (int64_t)meant->range.size},
      .texts = {overrun->routine ? overrun->routine : "the program", name_of(meant, site)}};
  if (finding_repeated(finding.fault, finding.stack, finding.texts[0], finding.texts[1])) return;
  rs_locate(&finding, meant->range.start, site);
  finding.place = rs_place_of(first_bad, site);
  if (meant->on_stack && meant->frame.code != code_ref_of(site->pc))
    rs_relate(&finding, (Related){LABEL_DECLARED_IN, rs_stack_intern(&meant->frame.code, 1), .text = finding.texts[1]});
  ArrayTexts texts;
  terms_add_array(&finding, site, meant->range, first_bad, &texts);
  rs_raise(&finding);
}

// ---- Rules ----

// An unlisted temporary may share the variable's slot, start where it starts, and be longer.
static bool owns_its_slot(const Object *object, const Site *site) {
  if (!object->on_stack || object->kind != OBJECT_VARIABLE) return true;
  const Variable *variable = object->is_open_ended ? NULL : variable_of(object, site);
  return variable && !(variable->flags & VARIABLE_ARTIFICIAL) &&
         query_liveness(&object->frame, variable) == LIVENESS_LIVE;
}

// Programs also reach one block from another on purpose, by the difference of their addresses.
static bool may_be_an_index(const Object *block, uintptr_t address) {
  enum { FACTOR = 64, SLACK = 64 << 10 };
  uintptr_t distance = address > block->range.start ? address - block->range.start : block->range.start - address;
  return distance < FACTOR * block->range.size + SLACK;
}

// One pointer has reached `first`, and now `address` in `second`. Returns the one that it was meant for, if it is
// certain that it has left that.
static const Object *overrun_between(const Object *first, const Object *second, uintptr_t address, const Site *site) {
  if (first->kind == OBJECT_HEAP_BLOCK || second->kind == OBJECT_HEAP_BLOCK)
    return first->kind == second->kind && may_be_an_index(first, address) ? first : NULL;
  if (first->on_stack != second->on_stack || !first->kind || (!second->kind && !second->on_stack)) return NULL;
  bool is_next = second->range.start == range_end(first->range);
  if (!is_storage(first)) return is_storage(second) && is_next ? second : NULL;
  return !is_next || is_storage(second) || owns_its_slot(first, site) ? first : NULL;
}

static bool is_same(const Object *object, Range range) {
  return object->range.start == range.start && object->range.size == range.size;
}

// `held` is the object of the pointer's earlier accesses. Only the first `size` bytes of this one count.
static bool check_against(const Object *held, Overrun *overrun, size_t size) {
  Range range = {overrun->range.start, size};
  if (range_contains(held->range, range)) return false;
  uintptr_t outside = range_holds(held->range, range.start) ? range_end(held->range) : range.start;
  Object other = object_at(outside, &overrun->site);
  const Object *meant = is_same(&other, held->range) ? NULL : overrun_between(held, &other, outside, &overrun->site);
  if (!meant || scope_of(&overrun->site) != SCOPE_ALL) return false;
  // It came from below, so the access before this one was the last bad one.
  if (meant == &other && range.start >= other.range.start) overrun->range.start = other.range.start - size;
  report_overrun(overrun, meant);
  return true;
}

bool check_objects(BoundsCheck *check, const Site *site, uintptr_t address) {
  CheckState *state = check->state;
  Cell *cell = &thread_cells[state->cell];
  // Blocks are resized and frames reused, so the earlier object is looked up afresh.
  Object held = cell->sp == site->sp && cell->size ? object_at(cell->start, site) : (Object){0};
  bool was_held = held.kind && is_same(&held, (Range){cell->start, cell->size});
  if (!was_held) held = object_at(address + (uintptr_t)check->accesses->offset, site);
  bool found = false, is_exempt = held.kind == OBJECT_HEAP_BLOCK && state->is_anchored;
  for (size_t i = 0; i < check->access_count && !is_exempt && !found; i++) {
    const CheckedAccess *access = &check->accesses[i];
    Overrun overrun = {{address + (uintptr_t)access->offset, access->size}, access->writes, NULL, *site};
    overrun.site.pc = access->pc;
    found = check_against(&held, &overrun, access->checked_size);
  }
  if (was_held && !(found && is_storage(&held))) {
    Object now = object_at(address, site);
    if (now.range.size) held = now;
  }
  if (state->is_probe) return found;
  *cell = (Cell){held.range.start, held.range.size, site->sp};
  if (held.kind && held.kind != OBJECT_HEAP_BLOCK) state->left_heap = true;
  return found;
}

// ---- Routines and system calls ----

bool check_range_slowly(Range range, bool writes, const char *routine, Site site) {
  if (!range.size || !thread_cells) return true;
  uint64_t key = range_holds(this_thread.stack, range.start) ? hash_words(rs_stack_at(&site), site.sp) : 0;
  Cell *known = &thread_cells[FIRST_RANGE_CELL + (hash_step(key, range.start / 64) >> (64 - RANGE_CELL_BITS))];
  if (known->sp == key && range_contains((Range){known->start, known->size}, range)) return true;
  Object object = object_at(range.start, &site);
  if (!object.may_move) *known = (Cell){object.range.start, object.range.size, key};
  return !object.kind || !check_against(&object, &(Overrun){range, writes, routine, site}, range.size);
}
