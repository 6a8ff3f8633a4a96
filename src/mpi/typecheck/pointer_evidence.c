// Memory has no type of its own, but the pointers to it have. Programs cast them freely, so one pointer that agrees
// with the datatype outweighs any number that do not.
#include "mpi/typecheck/pointer_evidence.h"

enum { FRAMES_SEARCHED = 8, MAX_HOPS = 2, ELEMENTS_SEARCHED = 4, MAX_STEPS_TAKEN = 4096, MAX_DEPTH = 24 };

typedef struct {
  const Call *call;
  const FrameSnapshot *snapshot;
  const Buffer *buffer;
  Range memory, span;
  int steps;
  const Frame *frame; // of the variable being searched; NULL for a static one
  const Variable *variable;
  PointerEvidence evidence;
} Search;

static bool is_aggregate(const TypeFacts *type) { return type->kind == TYPE_STRUCT || type->kind == TYPE_ARRAY; }

// A struct may be a header with other data behind it, or a base class, unless the call treats it as an array.
static int64_t described_size(const Search *search, const View *view, const TypeFacts *target) {
  const Buffer *buffer = search->buffer;
  bool is_array = buffer->count > 1 && !buffer->type->uniform && target->size && view->size % target->size == 0;
  return target->kind == TYPE_STRUCT && !is_array ? smaller(target->size, view->size) : view->size;
}

static bool holds_pointer(const Search *search, uintptr_t address) {
  uintptr_t value;
  return rs_load_word(search->snapshot->site, address, &value) &&
         rs_place_of(value, search->snapshot->site).kind != PLACE_UNMAPPED;
}

// In C, what malloc returns takes any type that is stored there, and a cast leaves no trace. So a pointer settles the
// type only in Fortran, after `new`, if the memory really holds pointers, if a datatype describes its structs, or if
// the source shows that the block is used through that pointer alone.
static bool is_type_fixed(const Search *search, const View *view, const TypeFacts *target, const Mismatch *mismatch) {
  if (target->language == LANGUAGE_FORTRAN || rs_block_has_type(search->memory.start)) return true;
  if (mismatch->declared->kind == TYPE_POINTER) return holds_pointer(search, mismatch->address);
  if (is_aggregate(target)) return target->kind == TYPE_STRUCT && !search->buffer->type->uniform;
  return search->frame && view->name == search->variable->name &&
         query_local(ASK_GIVES_TYPE, search->frame, search->variable);
}

static void weigh_pointer(Search *search, uintptr_t value, TypeId target_id, const char *name, bool may_contradict) {
  if (value < search->memory.start || value > search->span.start) return;
  const TypeFacts *target = &query_type(target_id)->type;
  if (target->size == 0 && target->kind != TYPE_ARRAY) return; // void * says nothing
  View view = {name, value, search->memory.start + search->memory.size - value, target_id};
  PointerEvidence *evidence = &search->evidence;
  Mismatch mismatch;
  bool is_arena = target->size == 1 && target->kind == TYPE_INTEGER;
  if (is_arena || !layout_mismatches(&view, search->buffer, &mismatch)) evidence->agrees = true;
  if (evidence->agrees || evidence->contradicts || !may_contradict) return;
  // A table of rows often has the rows themselves behind it, in the same block.
  if (value != search->span.start && (value != search->memory.start || target->kind == TYPE_POINTER)) return;
  view.size = described_size(search, &view, target);
  if (!layout_mismatches(&view, search->buffer, &mismatch) || !is_type_fixed(search, &view, target, &mismatch)) return;
  Liveness liveness = search->frame ? query_liveness(search->frame, search->variable) : LIVENESS_LIVE;
  if (liveness)
    *evidence = (PointerEvidence){.contradicts = true, .view = view, .mismatch = mismatch, .liveness = liveness};
}

// A pointer that lives in a register could be the one that agrees.
static void weigh_unseen_pointer(Search *search, TypeId target_id) {
  const TypeFacts *target = &query_type(target_id)->type;
  if (target->kind == TYPE_ARRAY) target = &query_type(target->target)->type;
  if (target->kind != TYPE_OPAQUE && target->size > 1 &&
      (target->kind == TYPE_STRUCT) == !search->buffer->type->uniform)
    weigh_pointer(search, search->span.start, target_id, "", false);
}

static void search_in(Search *search, TypeId id, uintptr_t at, const char *name, int hops, int depth) {
  if (search->evidence.agrees || ++search->steps > MAX_STEPS_TAKEN || depth == MAX_DEPTH) return;
  const VariableAnswer *answer = query_type(id);
  const TypeFacts *type = &answer->type;
  uintptr_t value;
  if (type->kind == TYPE_POINTER && rs_load_word(search->snapshot->site, at, &value) && value) {
    weigh_pointer(search, value, type->target, name, true);
    if (hops < MAX_HOPS) search_in(search, type->target, value, name, hops + 1, depth + 1);
  } else if (type->kind == TYPE_ARRAY) {
    const TypeFacts *element = &query_type(type->target)->type;
    if (element->kind != TYPE_POINTER && !is_aggregate(element)) return;
    for (int64_t i = 0; i < ELEMENTS_SEARCHED && i * element->size < type->size; i++)
      search_in(search, type->target, at + i * element->size, name, hops, depth + 1);
  }
  for (const Variable *member = answer->variables; member < answer->variables + answer->count; member++)
    search_in(search, member->type, at + member->at.offset, is_nameable(member) ? member->name : name, hops, depth + 1);
}

static void search_register(Search *search, const Variable *variable) {
  const TypeFacts *type = layout_first_word(variable->type);
  const Call *call = search->call;
  Location at = variable->at;
  if (type->kind != TYPE_POINTER) return;
  if (at.base != BASE_ARGUMENT || search->frame != search->snapshot->caller ||
      at.argument >= call->contract->parameter_count) {
    weigh_unseen_pointer(search, type->target);
    return;
  }
  uintptr_t value = call->args[at.argument] + at.offset;
  weigh_pointer(search, value, type->target, variable->name, true);
  search_in(search, type->target, value, variable->name, 1, 0);
}

static void search_local(Search *search, const Variable *variable) {
  const TypeFacts *type = &query_type(variable->type)->type;
  // Old Fortran declares a dummy argument with whatever type comes to mind, so it can only agree.
  bool is_view = variable->flags & VARIABLE_DUMMY && type->kind != TYPE_POINTER;
  uintptr_t address;
  search->variable = variable;
  if (rs_address_of(search->snapshot->site, search->frame, variable->at, &address)) {
    if (is_view) weigh_pointer(search, address, variable->type, variable->name, false);
    search_in(search, variable->type, address, variable->name, 0, 0);
  } else if (is_view && type->kind == TYPE_ARRAY) weigh_unseen_pointer(search, variable->type);
  else search_register(search, variable);
}

static void search_statics(Search *search, const Frame *frame) {
  uintptr_t bias;
  if (!rs_load_bias_of(frame->code, &bias)) return;
  CodeRef module = frame->code - code_offset(frame->code);
  const VariableAnswer *list = rs_query((VariableQuestion){.topic = ASK_POINTERS, .code = module});
  search->frame = NULL;
  for (const Variable *variable = list->variables; variable < list->variables + list->count; variable++)
    search_in(search, variable->type, bias + variable->at.offset, variable->name, 0, 0);
}

PointerEvidence pointer_evidence(const Call *call, const FrameSnapshot *snapshot, const Buffer *buffer, Range memory) {
  Search search = {call, snapshot, buffer, memory, .span = datatype_span(buffer->type, buffer->count, buffer->address)};
  for (size_t i = 0; i < snapshot->count && i < FRAMES_SEARCHED && !search.evidence.agrees; i++) {
    search.frame = &snapshot->frames[i];
    const VariableAnswer *list = query_variables(search.frame);
    for (uint32_t j = 0; j < list->count && !search.evidence.agrees; j++) search_local(&search, &list->variables[j]);
  }
  if (snapshot->count && !search.evidence.agrees) search_statics(&search, snapshot->frames);
  return search.evidence;
}
