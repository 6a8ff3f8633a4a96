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
    const VariableAnswer *answer = rs_query_static(ASK_STATIC_QUICKLY, code_ref_of(object->range.start));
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
  // A string that has run out of its array is read back by the next routine.
  static THREAD_LOCAL uintptr_t overfilled;
  if (overrun->writes) overfilled = meant->range.start;
  else if (overrun->routine && overfilled == meant->range.start) return;
  if (!overrun->routine) note_access_reported(site->pc, range.start);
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
  if (first->on_stack != second->on_stack || !first->kind) return NULL;
  // The last static variable has no neighbour. Memory further off may be a mapping that is reached on purpose.
  if (!second->kind && !second->on_stack)
    return is_storage(first) && address - range_end(first->range) < PAGE_BYTES ? first : NULL;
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

static uintptr_t pin_origin(Pin pin, const Site *site) {
  return pin == PIN_TO_SP ? site->sp : pin == PIN_TO_BP ? site->bp : 0;
}

static bool is_named(const Object *object, const Site *site) {
  return object->kind == OBJECT_VARIABLE &&
         statement_names(query_statement(code_ref_of(site->pc)), name_of(object, site));
}

// A compiler may fold a constant of the index into the anchor, which then lies in a neighbour. The source tells. An
// optimiser also shares anchors and blurs statements, so there the access must be close to a variable's own address.
static Object object_of_anchor(const BoundsCheck *check, const Object *reached, uintptr_t address, const Site *site) {
  enum { CLOSE = 64 };
  uintptr_t anchor = pin_origin(check->state->pin, site) + (uintptr_t)check->state->anchor.offset;
  Object object = object_at(anchor, site);
  if (check->function->is_optimised &&
      (anchor != object.range.start ||
       !range_holds((Range){anchor - CLOSE, object.range.size + CLOSE + CLOSE}, address)))
    return *reached;
  return is_same(&object, reached->range) || !is_named(&object, site) || is_named(reached, site) ? *reached : object;
}

// Blocks are resized and frames reused, so the object of the earlier accesses is looked up afresh.
static bool find_earlier_object(const CheckState *state, const Site *site, Object *held) {
  const Cell *cell = &thread_cells[state->cell];
  Range earlier = {0, __atomic_load_n(&state->pinned.size, __ATOMIC_ACQUIRE)};
  earlier.start = pin_origin(state->pin, site) + state->pinned.start;
  if (state->cell && cell->sp == site->sp) earlier = (Range){cell->start, cell->size};
  if (earlier.size) *held = object_at(earlier.start, site);
  return earlier.size && held->kind && is_same(held, earlier);
}

static void pin_to(CheckState *state, const Object *object, const Site *site) {
  if (!object->kind || object->kind == OBJECT_HEAP_BLOCK || object->on_stack == (state->pin == PIN_STATIC)) {
    state->is_retired = true;
  } else if (!__atomic_exchange_n(&state->is_pinning, true, __ATOMIC_RELAXED)) {
    state->pinned.start = object->range.start - pin_origin(state->pin, site);
    __atomic_store_n(&state->pinned.size, object->range.size, __ATOMIC_RELEASE);
  }
}

bool check_objects(BoundsCheck *check, const Site *site, uintptr_t address, Object *held) {
  CheckState *state = check->state;
  bool was_held = find_earlier_object(state, site, held);
  if (!was_held) *held = object_at(address + (uintptr_t)check->accesses->offset, site);
  if (!was_held && state->anchor.base) *held = object_of_anchor(check, held, address, site);
  bool found = false,
       is_exempt = (held->kind == OBJECT_HEAP_BLOCK && state->is_anchored) || is_reported_as_subscript(site, address);
  for (size_t i = 0; i < check->access_count && !is_exempt && !found; i++) {
    const CheckedAccess *access = &check->accesses[i];
    Overrun overrun = {{address + (uintptr_t)access->offset, access->size}, access->writes, NULL, *site};
    overrun.site.pc = access->pc;
    found = check_against(held, &overrun, access->checked_size);
  }
  if (state->pin && !state->pinned.size) pin_to(state, held, site);
  if (was_held && !(found && is_storage(held))) {
    Object now = object_at(address, site);
    if (now.range.size) *held = now;
  }
  if (state->cell) thread_cells[state->cell] = (Cell){held->range.start, held->range.size, site->sp};
  return found;
}

// ---- Routines and system calls ----

bool check_range_slowly(Range range, bool writes, const char *routine, Site site) {
  if (!range.size) return true;
  Object object = object_at(range.start, &site);
  uintptr_t key = range_key(range.start, site);
  if (!object.may_move) *range_cell(range.start, key) = (Cell){object.range.start, object.range.size, key};
  return !object.kind || !check_against(&object, &(Overrun){range, writes, routine, site}, range.size);
}
