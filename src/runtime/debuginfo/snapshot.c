// The frames above a site, and which of their variables hold an address.
#include "runtime/api/debuginfo.h"
#include "runtime/base/thread.h"
#include "runtime/modules/modules.h"
#include "runtime/shadow/shadow.h"

void rs_snapshot_take(FrameSnapshot *snapshot, const Site *site) {
  size_t all = rs_frames_at(site, snapshot->frames, MAX_FRAMES), first = 0;
  while (first < all && rs_role_of(snapshot->frames[first].code) == MODULE_MPI_BINDING) first++;
  snapshot->site = site;
  snapshot->caller = first < all && rs_has_debuginfo(snapshot->frames[first].code) ? snapshot->frames : NULL;
  snapshot->count = 0;
  for (size_t i = first; i < all; i++)
    if (rs_has_debuginfo(snapshot->frames[i].code)) snapshot->frames[snapshot->count++] = snapshot->frames[i];
}

bool rs_load_word(const Site *site, uintptr_t address, uintptr_t *value) {
  Range word = {address, sizeof *value};
  if (rs_addressable_prefix(word, false, site) < word.size || rs_defined_prefix(word) < word.size) return false;
  memcpy(value, (const void *)address, sizeof *value);
  return true;
}

bool rs_address_of(const Site *site, const Frame *frame, Location location, uintptr_t *address) {
  uintptr_t base = location.base == BASE_CFA  ? frame->cfa
                   : location.base == BASE_SP ? frame->sp
                   : location.base == BASE_BP ? frame->bp
                                              : 0;
  *address = base + location.offset;
  if (base && location.has_field && !rs_load_word(site, *address, address)) return false;
  *address += (uintptr_t)location.field;
  return base && (!location.indirect || rs_load_word(site, *address, address));
}

static int64_t size_of(const FrameSnapshot *snapshot, const Frame *frame, const Variable *variable) {
  if (!variable->unit) return query_type(variable->type)->type.size;
  int64_t size = variable->unit;
  for (const Location *bound = variable->bounds; bound < variable->bounds + MAX_VARYING_BOUNDS && bound->base;
       bound++) {
    uintptr_t value;
    if (!rs_address_of(snapshot->site, frame, *bound, &value) || !rs_load_word(snapshot->site, value, &value) ||
        __builtin_mul_overflow(size, (int64_t)(value + bound->bias), &size) || size <= 0)
      return 0;
  }
  return size;
}

static bool holds(const FrameSnapshot *snapshot, const Frame *frame, const Variable *variable, Range span,
                  Holder *holder) {
  uintptr_t start;
  if (variable->flags & VARIABLE_DUMMY || !rs_address_of(snapshot->site, frame, variable->at, &start) ||
      start > span.start)
    return false;
  if (!variable->at.indirect && span.start > frame->cfa && start < frame->cfa) return false; // spares a question
  int64_t size = size_of(snapshot, frame, variable);
  *holder =
      (Holder){{variable->name, start, size ? size : (int64_t)span.size, variable->type}, size > 0, frame, variable};
  return size ? span.start - start < (size_t)size : span.start == start;
}

static size_t static_holder(uintptr_t address, CodeRef code, Holder *holder) {
  if (!rs_has_debuginfo(code)) return 0;
  const VariableAnswer *answer = rs_query_static(ASK_STATIC, code);
  if (!answer->yes) return 0;
  const Variable *variable = answer->variables;
  uintptr_t start = address - code_offset(code) + variable->at.offset;
  *holder = (Holder){{variable->name, start, answer->type.size, variable->type}, true, NULL, variable};
  return 1;
}

static size_t add_holders(const FrameSnapshot *snapshot, VariableTopic topic, Range span, Holder holders[MAX_HOLDERS],
                          size_t count) {
  for (const Frame *frame = snapshot->frames; frame < snapshot->frames + snapshot->count; frame++) {
    const VariableAnswer *list = rs_query((VariableQuestion){.topic = topic, .code = frame->code});
    for (const Variable *variable = list->variables; variable < list->variables + list->count; variable++)
      if (holds(snapshot, frame, variable, span, &holders[count]) && ++count == MAX_HOLDERS) return 0;
  }
  return count;
}

size_t rs_find_holders(const FrameSnapshot *snapshot, Range span, const Place *place, Holder holders[MAX_HOLDERS]) {
  if (place->kind == PLACE_STATIC) return static_holder(span.start, place->code, holders);
  return add_holders(snapshot, ASK_FRAME, span, holders, 0);
}

size_t rs_add_holders_out_of_scope(const FrameSnapshot *snapshot, Range span, Holder holders[MAX_HOLDERS],
                                   size_t count) {
  return holders->frame ? add_holders(snapshot, ASK_OUT_OF_SCOPE, span, holders, count) : count;
}

typedef struct {
  uintptr_t address, low, high;
} Gap;

static void exclude(Gap *gap, Range taken) {
  if (range_holds(taken, gap->address)) gap->low = gap->high = gap->address;
  else if (taken.start > gap->address) gap->high = min_size(gap->high, taken.start);
  else gap->low = max_size(gap->low, range_end(taken));
}

static void exclude_module(const Module *module, void *gap) { exclude(gap, module->span); }

Range rs_range_without_variables(uintptr_t address) {
  if (range_holds(HEAP_SPACE, address)) return HEAP_SPACE;
  Gap gap = {address, 0, UINTPTR_MAX};
  exclude(&gap, HEAP_SPACE);
  exclude(&gap, this_thread.stack);
  modules_visit(exclude_module, &gap);
  return (Range){gap.low, gap.high - gap.low};
}
