// Memory has no type of its own, but the pointers to it have. Programs cast them freely, so one pointer that agrees
// with the datatype outweighs any number that do not.
#include "mpi/typecheck/scene.h"

enum { FRAMES_SEARCHED = 8, MAX_HOPS = 2, ELEMENTS_SEARCHED = 4, MAX_STEPS_TAKEN = 4096, MAX_DEPTH = 24 };

typedef struct {
  const Scene *scene;
  const Buffer *buffer;
  Range memory, span;
  int steps;
  const Frame *frame; // of the variable being searched; NULL for a static one
  const Variable *variable;
  Testimony testimony;
} Search;

static bool is_aggregate(const TypeFacts *type) { return type->kind == TYPE_STRUCT || type->kind == TYPE_ARRAY; }

// A struct may be a header with other data behind it, or a base class, unless the call treats it as an array.
static int64_t trusted_size(const Search *search, const View *view, const TypeFacts *target) {
  const Buffer *buffer = search->buffer;
  bool is_array = buffer->count > 1 && !buffer->type->uniform && target->size && view->size % target->size == 0;
  return target->kind == TYPE_STRUCT && !is_array ? smaller(target->size, view->size) : view->size;
}

static void hear(Search *search, uintptr_t value, TypeId target_id, const char *name, bool may_accuse) {
  if (value < search->memory.start || value > search->span.start) return;
  const TypeFacts *target = &inquire_type(target_id)->type;
  if (target->size == 0 && target->kind != TYPE_ARRAY) return; // void * says nothing
  View view = {name, value, search->memory.start + search->memory.size - value, target_id};
  Testimony *testimony = &search->testimony;
  Clash clash;
  bool is_arena = target->size == 1 && target->kind == TYPE_INTEGER;
  if (is_arena || !layout_clashes(&view, search->buffer, &clash)) testimony->agrees = true;
  if (testimony->agrees || testimony->accuses || !may_accuse) return;
  // A table of rows often has the rows themselves behind it, in the same block.
  if (value != search->span.start && (value != search->memory.start || target->kind == TYPE_POINTER)) return;
  view.size = trusted_size(search, &view, target);
  if (layout_clashes(&view, search->buffer, &clash) && (!search->frame || is_in_use(search->frame, search->variable)))
    *testimony = (Testimony){.accuses = true, .view = view, .clash = clash};
}

// A pointer that lives in a register could be the one that agrees.
static void hear_unseen(Search *search, TypeId target_id) {
  const TypeFacts *target = &inquire_type(target_id)->type;
  if (target->kind == TYPE_ARRAY) target = &inquire_type(target->target)->type;
  if (target->kind != TYPE_OPAQUE && target->size > 1 &&
      (target->kind == TYPE_STRUCT) == !search->buffer->type->uniform)
    hear(search, search->span.start, target_id, "", false);
}

static void search_in(Search *search, TypeId id, uintptr_t at, const char *name, int hops, int depth) {
  if (search->testimony.agrees || ++search->steps > MAX_STEPS_TAKEN || depth == MAX_DEPTH) return;
  const VariableAnswer *answer = inquire_type(id);
  const TypeFacts *type = &answer->type;
  uintptr_t value;
  if (type->kind == TYPE_POINTER && scene_load(search->scene, at, &value) && value) {
    hear(search, value, type->target, name, true);
    if (hops < MAX_HOPS) search_in(search, type->target, value, name, hops + 1, depth + 1);
  } else if (type->kind == TYPE_ARRAY) {
    const TypeFacts *element = &inquire_type(type->target)->type;
    if (element->kind != TYPE_POINTER && !is_aggregate(element)) return;
    for (int64_t i = 0; i < ELEMENTS_SEARCHED && i * element->size < type->size; i++)
      search_in(search, type->target, at + i * element->size, name, hops, depth + 1);
  }
  for (const Variable *member = answer->variables; member < answer->variables + answer->count; member++)
    search_in(search, member->type, at + member->at.offset, is_nameable(member) ? member->name : name, hops, depth + 1);
}

static void search_register(Search *search, const Variable *variable) {
  const TypeFacts *type = layout_first_word(variable->type);
  const Call *call = search->scene->call;
  Location at = variable->at;
  if (type->kind != TYPE_POINTER) return;
  if (at.base != BASE_ARGUMENT || search->frame != search->scene->caller ||
      at.argument >= call->contract->parameter_count) {
    hear_unseen(search, type->target);
    return;
  }
  uintptr_t value = call->args[at.argument] + at.offset;
  hear(search, value, type->target, variable->name, true);
  search_in(search, type->target, value, variable->name, 1, 0);
}

static void search_local(Search *search, const Variable *variable) {
  const TypeFacts *type = &inquire_type(variable->type)->type;
  // Old Fortran declares a dummy argument with whatever type comes to mind, so it can only speak for a buffer.
  bool is_view = variable->flags & VARIABLE_DUMMY && type->kind != TYPE_POINTER;
  uintptr_t address;
  search->variable = variable;
  if (scene_address(search->scene, search->frame, variable->at, &address)) {
    if (is_view) hear(search, address, variable->type, variable->name, false);
    search_in(search, variable->type, address, variable->name, 0, 0);
  } else if (is_view && type->kind == TYPE_ARRAY) hear_unseen(search, variable->type);
  else search_register(search, variable);
}

// A frame's return address tells where its module is loaded.
static bool find_load_bias(const Scene *scene, const Frame *frame, uintptr_t *bias) {
  const Site *site = &scene->call->site;
  uintptr_t pc = frame->sp == site->sp ? site->pc : ((const uintptr_t *)frame->sp)[-1] - 1;
  *bias = pc - code_offset(frame->code);
  return rs_place_of(pc, site).code == frame->code;
}

static void search_statics(Search *search, const Frame *frame) {
  uintptr_t bias;
  if (!find_load_bias(search->scene, frame, &bias)) return;
  CodeRef module = frame->code - code_offset(frame->code);
  const VariableAnswer *list = inquire((VariableQuestion){.topic = ASK_POINTERS, .code = module});
  search->frame = NULL;
  for (const Variable *variable = list->variables; variable < list->variables + list->count; variable++)
    search_in(search, variable->type, bias + variable->at.offset, variable->name, 0, 0);
}

Testimony pointers_testify(const Scene *scene, const Buffer *buffer, Range memory) {
  Search search = {scene, buffer, memory, .span = datatype_span(buffer->type, buffer->count, buffer->address)};
  for (size_t i = 0; i < scene->count && i < FRAMES_SEARCHED && !search.testimony.agrees; i++) {
    search.frame = &scene->frames[i];
    const VariableAnswer *list = variables_in(search.frame);
    for (uint32_t j = 0; j < list->count && !search.testimony.agrees; j++) search_local(&search, &list->variables[j]);
  }
  if (scene->count && !search.testimony.agrees) search_statics(&search, scene->frames);
  return search.testimony;
}
