#include "mpi/typecheck/scene.h"
#include <string.h>

void scene_capture(Scene *scene, const Call *call) {
  size_t all = rs_frames_at(&call->site, scene->frames, MAX_FRAMES), first = 0;
  while (first < all && rs_role_of(scene->frames[first].code) == MODULE_MPI_BINDING) first++;
  scene->call = call;
  scene->caller = first < all && is_described(scene->frames[first].code) ? scene->frames : NULL;
  scene->count = 0;
  for (size_t i = first; i < all; i++)
    if (is_described(scene->frames[i].code)) scene->frames[scene->count++] = scene->frames[i];
}

bool scene_load(const Scene *scene, uintptr_t address, uintptr_t *value) {
  Range word = {address, sizeof *value};
  if (rs_addressable_prefix(word, false, &scene->call->site) < word.size || rs_defined_prefix(word) < word.size)
    return false;
  memcpy(value, (const void *)address, sizeof *value);
  return true;
}

bool scene_address(const Scene *scene, const Frame *frame, Location location, uintptr_t *address) {
  uintptr_t base = location.base == BASE_CFA  ? frame->cfa
                   : location.base == BASE_SP ? frame->sp
                   : location.base == BASE_BP ? frame->bp
                                              : 0;
  *address = base + location.offset;
  return base && (!location.indirect || scene_load(scene, *address, address));
}

static int64_t size_of(const Scene *scene, const Frame *frame, const Variable *variable) {
  if (!variable->unit) return inquire_type(variable->type)->type.size;
  int64_t size = variable->unit;
  for (const Location *bound = variable->bounds; bound < variable->bounds + MAX_VARYING_BOUNDS && bound->base;
       bound++) {
    uintptr_t value;
    if (!scene_address(scene, frame, *bound, &value) || !scene_load(scene, value, &value) ||
        __builtin_mul_overflow(size, (int64_t)(value + bound->bias), &size) || size <= 0)
      return 0;
  }
  return size;
}

static bool owns(const Scene *scene, const Frame *frame, const Variable *variable, Range span, Owner *owner) {
  uintptr_t start;
  if (variable->flags & VARIABLE_DUMMY || !scene_address(scene, frame, variable->at, &start) || start > span.start)
    return false;
  if (!variable->at.indirect && span.start > frame->cfa && start < frame->cfa) return false; // spares a question
  int64_t size = size_of(scene, frame, variable);
  *owner =
      (Owner){{variable->name, start, size ? size : (int64_t)span.size, variable->type}, size > 0, frame, variable};
  return size ? span.start - start < (size_t)size : span.start == start;
}

static size_t static_owner(uintptr_t address, CodeRef code, Owner *owner) {
  if (!is_described(code)) return 0;
  const VariableAnswer *answer = inquire_static(code);
  if (!answer->yes) return 0;
  const Variable *variable = answer->variables;
  uintptr_t start = address - code_offset(code) + variable->at.offset;
  *owner = (Owner){{variable->name, start, answer->type.size, variable->type}, true, NULL, variable};
  return 1;
}

static size_t add_owners(const Scene *scene, VariableTopic topic, Range span, Owner owners[MAX_OWNERS], size_t count) {
  for (const Frame *frame = scene->frames; frame < scene->frames + scene->count; frame++) {
    const VariableAnswer *list = inquire((VariableQuestion){.topic = topic, .code = frame->code});
    for (const Variable *variable = list->variables; variable < list->variables + list->count; variable++)
      if (owns(scene, frame, variable, span, &owners[count]) && ++count == MAX_OWNERS) return 0;
  }
  return count;
}

size_t scene_owners(const Scene *scene, Range span, const Place *place, Owner owners[MAX_OWNERS]) {
  if (place->kind == PLACE_STATIC) return static_owner(span.start, place->code, owners);
  return add_owners(scene, ASK_FRAME, span, owners, 0);
}

size_t scene_add_dormant(const Scene *scene, Range span, Owner owners[MAX_OWNERS], size_t count) {
  return owners->frame ? add_owners(scene, ASK_DORMANT, span, owners, count) : count;
}
