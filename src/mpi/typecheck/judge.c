#include "mpi/typecheck/judge.h"
#include "mpi/core/handles.h"
#include "mpi/datatypes/signature.h"
#include "mpi/typecheck/scene.h"
#include <stdio.h>
#include <string.h>

typedef struct {
  enum { OFFENCE_NONE, OFFENCE_TYPE, OFFENCE_OVERRUN, OFFENCE_MEMBER_OVERRUN } kind;
  View view;
  bool through_pointer;
  Clash clash;
  const char *member; // the one that is overrun
  int64_t room;
} Offence;

static Range span_of(const Buffer *buffer) { return datatype_span(buffer->type, buffer->count, buffer->address); }
static uintptr_t end_of(Range range) { return range.start + range.size; }

static const Handle *datatype_handle(const Use *use) {
  for (size_t i = 0; i < use->call->contract->parameter_count; i++) {
    const Handle *handle = use->call->handles[i];
    if (handle && handle->kind == HANDLE_DATATYPE && handle->type == use->buffer->type) return handle;
  }
  return NULL;
}

static bool is_status(const Use *use) {
  return use->status_of || (use->is_argument && strstr(argument_names[use->buffer->name], "status"));
}

// ---- Size ----

static bool has_one_pattern(const Datatype *type) {
  return type->member_count == 0 || (type->member_count == 1 && has_one_pattern(type->members->type));
}

// Displacements that come from MPI_Get_address may lead from one variable to the next.
static bool may_join_variables(const Use *use) {
  const Datatype *type = use->buffer->type;
  const Handle *handle = datatype_handle(use);
  const char *maker = handle && handle->made_by ? handle->made_by : "";
  if (strstr(maker, "hvector") && type->repeats == 2) return true;
  if (!strstr(maker, "_indexed")) return !has_one_pattern(type);
  return type->member_count && !has_one_pattern(type->members->type);
}

static bool leaves(const Use *use, uintptr_t end) {
  const Buffer *buffer = use->buffer;
  if (end_of(span_of(buffer)) <= end) return false;
  if (end_of(datatype_span(buffer->type, 1, buffer->address)) <= end || !may_join_variables(use)) return true;
  for (size_t i = 0; i < buffer->type->member_count; i++) {
    const Member *member = &buffer->type->members[i];
    Range block = datatype_span(member->type, member->count, buffer->address + member->offset);
    if (block.start < end && end_of(block) > end && has_one_pattern(member->type)) return true;
  }
  return false;
}

// Sending neighbouring members in one go is an idiom, so running on from an array is a fault only if it meets another
// type, or stops halfway through a member. A call that starts with the first member may mean the whole struct.
static bool overruns_member(const Use *use, const MemberAt *member, const Offence *offence) {
  Range span = span_of(use->buffer);
  if (end_of(span) <= end_of(member->bytes) || !datatype_is_one_run(use->buffer->type, use->buffer->count))
    return false;
  if (is_status(use)) return member->is_in_common;
  if (!member->is_array || !use->buffer->type->uniform) return false;
  if (offence->kind == OFFENCE_TYPE) return offence->clash.address + offence->clash.basic->size > end_of(member->bytes);
  return member->bytes.start > member->parent_start && layout_splits_sibling(member, end_of(span));
}

static Offence offence_against(const Use *use, const View *view, bool is_sized) {
  Offence offence = {.view = *view};
  uintptr_t start = span_of(use->buffer).start;
  MemberAt member;
  if (layout_clashes(view, use->buffer, &offence.clash)) offence.kind = OFFENCE_TYPE;
  if (layout_member_at(view, start, &member) && overruns_member(use, &member, &offence)) {
    offence.kind = OFFENCE_MEMBER_OVERRUN;
    offence.member = member.name;
    offence.room = end_of(member.bytes) - start;
  } else if (!offence.kind && is_sized && leaves(use, view->start + view->size)) {
    offence.kind = OFFENCE_OVERRUN;
    offence.room = view->start + view->size - start;
  } else if (!offence.kind && is_sized && layout_takes_pointer_for_text(view, use->buffer, &offence.clash)) {
    offence.kind = OFFENCE_TYPE;
  }
  return offence;
}

// ---- Findings ----

static Fault fault_of(const Use *use, const Offence *offence) {
  if (is_status(use)) return FAULT_STATUS_OVERRUN;
  if (use->is_argument) return FAULT_ARGUMENT_OVERRUN;
  if (offence->kind == OFFENCE_OVERRUN) return FAULT_VARIABLE_OVERRUN;
  if (offence->kind == OFFENCE_MEMBER_OVERRUN) return FAULT_MEMBER_OVERRUN;
  if (!use->buffer->type->uniform || offence->clash.address != span_of(use->buffer).start) return FAULT_VARIABLE_LAYOUT;
  return offence->clash.declared->kind == TYPE_POINTER ? FAULT_POINTER_AS_DATA : FAULT_VARIABLE_TYPE;
}

static void raise_offence(const Use *use, const Offence *offence, const Frame *frame) {
  const Buffer *buffer = use->buffer;
  bool is_type = offence->kind == OFFENCE_TYPE;
  const char *member = is_type ? offence->clash.member : offence->member;
  const char *name = offence->view.name[0] ? offence->view.name : "the variable";
  char subject[3 * MAX_VARIABLE_NAME];
  snprintf(subject, sizeof subject, "%s%s%s%s", member ? member : "", member ? " in " : "",
           offence->through_pointer ? "the memory behind " : "", name);
  Description amount = datatype_describe(buffer->type, buffer->count);
  Range span = span_of(buffer);
  Finding finding = {
      .fault = fault_of(use, offence),
      .numbers = {is_type ? (int64_t)(offence->clash.address - buffer->address) : (int64_t)span.size, offence->room},
      .texts = {use->status_of,
                !use->written ? "reads"
                : is_type     ? "writes"
                              : "may write",
                is_type ? offence->clash.basic->name : amount.text,
                use->status_of ? "status" : argument_names[buffer->name], subject,
                is_type ? offence->clash.declared->name : NULL}};
  rs_locate(&finding, span.start, &use->call->site);
  const CodeRef *callers;
  size_t depth = rs_stack_frames(call_stack(use->call), &callers);
  while (depth && rs_role_of(*callers) != MODULE_PROGRAM) callers++, depth--;
  if (frame && depth && frame->code != *callers)
    rs_relate(&finding, (Related){LABEL_VARIABLE_FRAME, rs_stack_intern(&frame->code, 1), .text = name});
  const Handle *handle = datatype_handle(use);
  if (handle && handle->made) rs_relate(&finding, (Related){.label = LABEL_DATATYPE_MADE, .stack = handle->made});
  call_raise(use->call, &finding);
}

// ---- Verdicts ----

static Range bytes_of(const View *view) { return (Range){view->start, view->size}; }

// An array may be a pool that a pointer of another type carves up. A scalar is only ever itself.
static bool is_excused(const Use *use, const Scene *scene, const Offence *offence) {
  TypeKind kind = inquire_type(offence->view.type)->type.kind;
  return offence->kind == OFFENCE_TYPE && (kind == TYPE_ARRAY || kind == TYPE_STRUCT || kind == TYPE_COMMON) &&
         pointers_testify(scene, use->buffer, bytes_of(&offence->view)).agrees;
}

// Every variable that may be in the slot must be offended, and one must surely be there.
static bool judge_owned(const Use *use, const Scene *scene, Owner *owners, size_t in_scope, Range *trusted) {
  Offence offences[MAX_OWNERS];
  for (size_t i = 0, count = in_scope; i < count; i++) {
    offences[i] = offence_against(use, &owners[i].view, owners[i].is_sized);
    if (owners[i].is_sized) *trusted = bytes_of(&owners[i].view);
    if (!offences[i].kind || is_excused(use, scene, &offences[i])) return true;
    if (i + 1 == in_scope) count = scene_add_dormant(scene, span_of(use->buffer), owners, in_scope);
    if (!count) return true;
  }
  for (size_t i = 0; i < in_scope; i++) {
    const Owner *owner = &owners[i];
    if (owner->frame && !is_in_use(owner->frame, owner->variable)) continue;
    raise_offence(use, &offences[i], owner->frame);
    return false;
  }
  return true;
}

// For static memory whose type DWARF does not give.
static bool judge_undeclared_status(const Use *use, CodeRef address) {
  VariableQuestion question = {.topic = ASK_STATUS, .number = code_offset(address)};
  if (!find_fortran_caller(use->call, &question.code, &question.callee)) return true;
  const VariableAnswer *answer = inquire(question);
  if (!answer->yes) return true;
  raise_offence(use, &(Offence){OFFENCE_OVERRUN, .view.name = answer->variables->name, .room = sizeof(MPI_Fint)}, NULL);
  return false;
}

static bool judge_by_pointers(const Use *use, const Scene *scene, Range block) {
  Testimony testimony = pointers_testify(scene, use->buffer, block);
  if (testimony.agrees || !testimony.accuses) return true;
  Offence offence = offence_against(use, &testimony.view, false);
  offence.through_pointer = true;
  raise_offence(use, &offence, NULL);
  return false;
}

bool judge_use(const Use *use, Range *trusted) {
  Range span = span_of(use->buffer);
  Place place = rs_place_of(span.start, &use->call->site);
  Scene scene;
  Owner owners[MAX_OWNERS];
  scene_capture(&scene, use->call);
  size_t count = scene_owners(&scene, span, &place, owners);
  *trusted = (Range){0, SIZE_MAX};
  if (count) {
    if (!owners->frame && !owners->view.type && is_status(use) && !judge_undeclared_status(use, place.code))
      return false;
    bool innocent = judge_owned(use, &scene, owners, count, trusted);
    if (end_of(span) > end_of(*trusted)) *trusted = span;
    return innocent;
  }
  const Datatype *uniform = use->buffer->type->uniform;
  if (place.kind != PLACE_HEAP || (uniform && uniform->size == 1)) return true;
  return judge_by_pointers(use, &scene, (Range){place.start, place.size});
}
