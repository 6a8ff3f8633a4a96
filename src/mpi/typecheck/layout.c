#include "mpi/typecheck/layout.h"

// Types and datatypes both repeat, so a contradiction shows within the first few periods or not at all.
enum { ELEMENTS_COMPARED = 4, RUNS_COMPARED = 256, MAX_DEPTH = 32 };

typedef struct {
  const View *view;
  Mismatch *mismatch;
  int runs;
  // The run being compared, cut to the view.
  uintptr_t origin, start, end;
  const Datatype *basic;
} Comparison;

static bool is_raw(const Datatype *basic) {
  if (basic->basic_class == CLASS_LOGICAL) return false;
  return basic->size == 1 || basic->basic_class == CLASS_UNKNOWN;
}

static bool class_agrees(BasicClass class, TypeKind kind) {
  bool is_integer = kind == TYPE_INTEGER || kind == TYPE_LOGICAL || kind == TYPE_POINTER; // addresses travel as these
  switch (class) {
  case CLASS_SIGNED: return is_integer || kind == TYPE_SIGNED;
  case CLASS_UNSIGNED: return is_integer || kind == TYPE_UNSIGNED;
  case CLASS_REAL:
  case CLASS_COMPLEX: return kind == TYPE_REAL || kind == TYPE_COMPLEX;
  default: return is_integer || kind == TYPE_SIGNED || kind == TYPE_UNSIGNED;
  }
}

// A complex number counts as two reals, on either side.
static bool scalar_mismatches(Comparison *comparison, const TypeFacts *type, uintptr_t at, const char *member) {
  const Datatype *basic = comparison->basic;
  int64_t unit = basic->basic_class == CLASS_COMPLEX ? basic->size / 2 : basic->size;
  int64_t declared_unit = type->kind == TYPE_COMPLEX ? type->size / 2 : type->size;
  if (unit == declared_unit && (int64_t)(at - comparison->origin) % unit == 0 &&
      class_agrees(basic->basic_class, type->kind))
    return false;
  uintptr_t first = larger(at, comparison->start);
  *comparison->mismatch = (Mismatch){first - (first - comparison->origin) % basic->size, basic, member, type};
  return true;
}

static bool type_mismatches(Comparison *comparison, TypeId id, uintptr_t at, const char *member, int depth);

static bool elements_mismatch(Comparison *comparison, TypeId id, Range bytes, const char *member, int depth) {
  size_t size = query_type(id)->type.size;
  if (size == 0) return false;
  size_t offset = comparison->start > bytes.start ? (comparison->start - bytes.start) / size * size : 0;
  for (int i = 0; i < ELEMENTS_COMPARED && offset < bytes.size; i++, offset += size)
    if (type_mismatches(comparison, id, bytes.start + offset, member, depth)) return true;
  return false;
}

static bool type_mismatches(Comparison *comparison, TypeId id, uintptr_t at, const char *member, int depth) {
  if (at >= comparison->end || depth == MAX_DEPTH) return false;
  const VariableAnswer *answer = query_type(id);
  const TypeFacts *type = &answer->type;
  if (type->kind == TYPE_OPAQUE || (type->kind != TYPE_COMMON && (!type->size || at + type->size <= comparison->start)))
    return false;
  if (type->kind == TYPE_ARRAY)
    return elements_mismatch(comparison, type->target, (Range){at, type->size}, member, depth + 1);
  if (type->kind != TYPE_STRUCT && type->kind != TYPE_COMMON) return scalar_mismatches(comparison, type, at, member);
  for (const Variable *inner = answer->variables; inner < answer->variables + answer->count; inner++) {
    if (type_mismatches(comparison, inner->type, at + inner->at.offset, is_nameable(inner) ? inner->name : member,
                        depth + 1))
      return true;
  }
  return false;
}

static bool run_agrees(uintptr_t address, const Datatype *basic, int64_t count, void *context) {
  Comparison *comparison = context;
  const View *view = comparison->view;
  comparison->basic = basic;
  comparison->origin = address;
  comparison->start = larger(address, view->start);
  comparison->end = smaller(address + count * basic->size, view->start + view->size);
  if (comparison->start < comparison->end && !is_raw(basic)) {
    const TypeFacts *type = &query_type(view->type)->type;
    TypeId element = type->kind == TYPE_ARRAY ? type->target : view->type;
    if (type->kind == TYPE_COMMON ? type_mismatches(comparison, view->type, view->start, NULL, 0)
                                  : elements_mismatch(comparison, element, (Range){view->start, view->size}, NULL, 0))
      return false;
  }
  return ++comparison->runs < RUNS_COMPARED;
}

bool layout_mismatches(const View *view, const Buffer *buffer, Mismatch *mismatch) {
  *mismatch = (Mismatch){0};
  Comparison comparison = {.view = view, .mismatch = mismatch};
  datatype_each_element(buffer->type, buffer->count, buffer->address, run_agrees, &comparison);
  return mismatch->basic != NULL;
}

static const Variable *member_holding(const VariableAnswer *parent, int64_t offset) {
  for (const Variable *member = parent->variables; member < parent->variables + parent->count; member++)
    if (offset >= member->at.offset && offset < member->at.offset + query_type(member->type)->type.size) return member;
  return NULL;
}

bool layout_member_at(const View *view, uintptr_t address, MemberAt *found) {
  const VariableAnswer *type = query_type(view->type);
  uintptr_t start = view->start;
  *found = (MemberAt){0};
  for (int depth = 0; depth < MAX_DEPTH; depth++) {
    if (type->type.kind == TYPE_ARRAY) {
      type = query_type(type->type.target);
      if (type->type.size) start = address - (address - start) % type->type.size;
      continue;
    }
    const Variable *member = member_holding(type, address - start);
    if (!member) break;
    const VariableAnswer *inner = query_type(member->type);
    if (is_nameable(member))
      *found = (MemberAt){.name = member->name,
                          .bytes = {start + member->at.offset, inner->type.size},
                          .is_array = inner->type.kind == TYPE_ARRAY || inner->type.kind == TYPE_OPAQUE,
                          .is_in_common = type->type.kind == TYPE_COMMON,
                          .parent_start = start,
                          .parent = type};
    start += member->at.offset;
    type = inner;
  }
  return found->name != NULL;
}

bool layout_splits_sibling(const MemberAt *member, uintptr_t end) {
  int64_t offset = end - member->parent_start;
  const Variable *sibling = member_holding(member->parent, offset);
  return sibling && sibling->at.offset < offset;
}

const TypeFacts *layout_first_word(TypeId id) {
  const VariableAnswer *answer = query_type(id);
  for (const Variable *member = answer->variables; member < answer->variables + answer->count; member++)
    if (member->at.offset == 0 && query_type(member->type)->type.size >= (int64_t)sizeof(void *))
      return layout_first_word(member->type);
  return &answer->type;
}

bool layout_takes_pointer_for_text(const View *view, const Buffer *buffer, Mismatch *mismatch) {
  const Datatype *basic = buffer->type->uniform;
  if (!basic || basic->basic_class != CLASS_CHARACTER || buffer->address != view->start ||
      buffer_bytes(buffer) == view->size)
    return false;
  const TypeFacts *first = layout_first_word(view->type);
  if (first->kind != TYPE_POINTER || query_type(first->target)->type.size != basic->size) return false;
  *mismatch = (Mismatch){view->start, basic, NULL, first};
  return true;
}
