#include "mpi/typecheck/violations.h"
#include "mpi/core/handles.h"
#include "mpi/datatypes/signature.h"
#include "mpi/typecheck/fortran_calls.h"
#include "mpi/typecheck/pointer_evidence.h"
#include <stdio.h>

typedef struct {
  enum { VIOLATION_NONE, VIOLATION_TYPE, VIOLATION_OVERRUN, VIOLATION_MEMBER_OVERRUN } kind;
  View view;
  bool through_pointer;
  Mismatch mismatch;
  const char *member; // the one that is overrun
  int64_t room;
  Liveness liveness;
} Violation;

static Range span_of(const Buffer *buffer) { return datatype_span(buffer->type, buffer->count, buffer->address); }

static const Handle *datatype_handle(const BufferUse *use) {
  for (size_t i = 0; i < use->call->contract->parameter_count; i++) {
    const Handle *handle = use->call->handles[i];
    if (handle && handle->kind == HANDLE_DATATYPE && handle->type == use->buffer->type) return handle;
  }
  return NULL;
}

static bool is_status(const BufferUse *use) {
  return use->status_of || (use->is_argument && (use->buffer->name == ARG_status || use->buffer->name == ARG_statuses));
}

// ---- Size ----

static bool has_one_pattern(const Datatype *type) {
  return type->member_count == 0 || (type->member_count == 1 && has_one_pattern(type->members->type));
}

// Displacements that come from MPI_Get_address may lead from one variable to the next.
static bool may_join_variables(const BufferUse *use) {
  const Datatype *type = use->buffer->type;
  const Handle *handle = datatype_handle(use);
  int combiner = handle ? datatype_combiner((MPI_Datatype)handle->value) : MPI_COMBINER_NAMED;
  if (combiner == MPI_COMBINER_HVECTOR && type->repeats == 2) return true;
  if (combiner != MPI_COMBINER_INDEXED && combiner != MPI_COMBINER_INDEXED_BLOCK) return !has_one_pattern(type);
  return type->member_count && !has_one_pattern(type->members->type);
}

static bool leaves(const BufferUse *use, uintptr_t end) {
  const Buffer *buffer = use->buffer;
  if (range_end(span_of(buffer)) <= end) return false;
  if (range_end(datatype_span(buffer->type, 1, buffer->address)) <= end || !may_join_variables(use)) return true;
  for (size_t i = 0; i < buffer->type->member_count; i++) {
    const Member *member = &buffer->type->members[i];
    Range block = datatype_span(member->type, member->count, buffer->address + member->offset);
    if (block.start < end && range_end(block) > end && has_one_pattern(member->type)) return true;
  }
  return false;
}

// Sending neighbouring members in one go is an idiom, so running on from an array is a fault only if it meets another
// type, or stops halfway through a member. A call that starts with the first member may mean the whole struct.
static bool overruns_member(const BufferUse *use, const MemberAt *member, const Violation *violation) {
  Range span = span_of(use->buffer);
  if (range_end(span) <= range_end(member->bytes) || !datatype_is_one_run(use->buffer->type, use->buffer->count))
    return false;
  if (is_status(use)) return member->is_in_common;
  if (!member->is_array || !use->buffer->type->uniform) return false;
  if (violation->kind == VIOLATION_TYPE)
    return violation->mismatch.address + violation->mismatch.basic->size > range_end(member->bytes);
  return member->bytes.start > member->parent_start && layout_splits_sibling(member, range_end(span));
}

static Violation violation_of(const BufferUse *use, const View *view, bool is_sized) {
  Violation violation = {.view = *view};
  uintptr_t start = span_of(use->buffer).start;
  MemberAt member;
  if (layout_mismatches(view, use->buffer, &violation.mismatch)) violation.kind = VIOLATION_TYPE;
  if (layout_member_at(view, start, &member) && overruns_member(use, &member, &violation)) {
    violation.kind = VIOLATION_MEMBER_OVERRUN;
    violation.member = member.name;
    violation.room = range_end(member.bytes) - start;
  } else if (!violation.kind && is_sized && leaves(use, view->start + view->size)) {
    violation.kind = VIOLATION_OVERRUN;
    violation.room = view->start + view->size - start;
  } else if (!violation.kind && is_sized && layout_takes_pointer_for_text(view, use->buffer, &violation.mismatch)) {
    violation.kind = VIOLATION_TYPE;
  }
  return violation;
}

// ---- Findings ----

static Fault fault_of(const BufferUse *use, const Violation *violation) {
  if (is_status(use)) return FAULT_STATUS_OVERRUN;
  if (use->is_argument) return FAULT_ARGUMENT_OVERRUN;
  if (violation->kind == VIOLATION_OVERRUN) return FAULT_VARIABLE_OVERRUN;
  if (violation->kind == VIOLATION_MEMBER_OVERRUN) return FAULT_MEMBER_OVERRUN;
  if (!use->buffer->type->uniform || violation->mismatch.address != span_of(use->buffer).start)
    return FAULT_VARIABLE_LAYOUT;
  return violation->mismatch.declared->kind == TYPE_POINTER ? FAULT_POINTER_AS_DATA : FAULT_VARIABLE_TYPE;
}

static void raise_violation(const BufferUse *use, const Violation *violation, const Frame *frame) {
  const Buffer *buffer = use->buffer;
  bool is_type = violation->kind == VIOLATION_TYPE;
  const char *member = is_type ? violation->mismatch.member : violation->member;
  const char *name = violation->view.name[0] ? violation->view.name : "the variable";
  char subject[3 * MAX_VARIABLE_NAME];
  snprintf(subject, sizeof subject, "%s%s%s%s", member ? member : "", member ? " in " : "",
           violation->through_pointer ? "the memory behind " : "", name);
  Description amount = datatype_describe(buffer->type, buffer->count);
  Range span = span_of(buffer);
  Finding finding = {
      .fault = fault_of(use, violation),
      .numbers = {is_type ? (int64_t)(violation->mismatch.address - buffer->address) : (int64_t)span.size,
                  violation->room},
      .texts = {use->status_of,
                !use->written ? "reads"
                : is_type     ? "writes"
                              : "may write",
                is_type ? violation->mismatch.basic->name : amount.text,
                use->status_of ? "status" : argument_names[buffer->name], subject,
                is_type ? violation->mismatch.declared->name : NULL}};
  rs_locate(&finding, span.start, &use->call->site);
  const CodeRef *callers;
  size_t depth = rs_stack_frames(call_stack(use->call), &callers);
  while (depth && rs_role_of(*callers) != MODULE_PROGRAM) callers++, depth--;
  if (frame && depth && frame->code != *callers)
    rs_relate(&finding, (Related){LABEL_VARIABLE_FRAME, rs_stack_intern(&frame->code, 1), .text = name});
  const Handle *handle = datatype_handle(use);
  if (handle && handle->made) rs_relate(&finding, (Related){.label = LABEL_DATATYPE_MADE, .stack = handle->made});
  if (violation->liveness == LIVENESS_NO_SOURCE) {
    finding.flags |= FINDING_AS_WARNING;
    rs_relate(&finding, (Related){.label = LABEL_SOURCE_UNREADABLE, .text = name});
  }
  call_raise(use->call, &finding);
}

// ---- Checks ----

static Range bytes_of(const View *view) { return (Range){view->start, view->size}; }

// An array may be a pool that a pointer of another type carves up. A scalar is only ever itself.
static bool may_be_pool(const BufferUse *use, const FrameSnapshot *snapshot, const Violation *violation) {
  TypeKind kind = query_type(violation->view.type)->type.kind;
  return violation->kind == VIOLATION_TYPE && (kind == TYPE_ARRAY || kind == TYPE_STRUCT || kind == TYPE_COMMON) &&
         pointer_evidence(use->call, snapshot, use->buffer, bytes_of(&violation->view)).agrees;
}

// Every variable that may be in the slot must be violated, and one must surely be there.
static bool check_holders(const BufferUse *use, const FrameSnapshot *snapshot, Holder *holders, size_t in_scope,
                          Range *valid_in) {
  Violation violations[MAX_HOLDERS];
  for (size_t i = 0, count = in_scope; i < count; i++) {
    violations[i] = violation_of(use, &holders[i].view, holders[i].is_sized);
    if (holders[i].is_sized) *valid_in = bytes_of(&holders[i].view);
    if (!violations[i].kind || may_be_pool(use, snapshot, &violations[i])) return true;
    if (i + 1 == in_scope) count = rs_add_holders_out_of_scope(snapshot, span_of(use->buffer), holders, in_scope);
    if (!count) return true;
  }
  for (size_t i = 0; i < in_scope; i++) {
    const Holder *holder = &holders[i];
    violations[i].liveness = holder->frame ? query_liveness(holder->frame, holder->variable) : LIVENESS_LIVE;
    if (violations[i].liveness == LIVENESS_UNUSED) continue;
    raise_violation(use, &violations[i], holder->frame);
    return false;
  }
  return true;
}

// For static memory whose type DWARF does not give.
static bool check_undeclared_status(const BufferUse *use, CodeRef address) {
  VariableQuestion question = {.topic = ASK_STATUS, .number = code_offset(address)};
  if (!find_fortran_caller(use->call, &question.code, &question.callee)) return true;
  const VariableAnswer *answer = rs_query(question);
  if (!answer->yes) return true;
  raise_violation(use, &(Violation){VIOLATION_OVERRUN, .view.name = answer->variables->name, .room = sizeof(int)},
                  NULL);
  return false;
}

static bool check_by_pointers(const BufferUse *use, const FrameSnapshot *snapshot, Range block) {
  PointerEvidence evidence = pointer_evidence(use->call, snapshot, use->buffer, block);
  if (evidence.agrees || !evidence.contradicts) return true;
  Violation violation = violation_of(use, &evidence.view, false);
  violation.through_pointer = true;
  violation.liveness = evidence.liveness;
  raise_violation(use, &violation, NULL);
  return false;
}

bool check_declarations(const BufferUse *use, Range *valid_in) {
  Range span = span_of(use->buffer);
  Place place = rs_place_of(span.start, &use->call->site);
  FrameSnapshot snapshot;
  Holder holders[MAX_HOLDERS];
  rs_snapshot_take(&snapshot, &use->call->site);
  size_t count = rs_find_holders(&snapshot, span, &place, holders);
  *valid_in = span;
  if (count) {
    if (!holders->frame && !holders->view.type && is_status(use) && !check_undeclared_status(use, place.code))
      return false;
    bool passed = check_holders(use, &snapshot, holders, count, valid_in);
    if (range_end(span) > range_end(*valid_in)) *valid_in = span;
    return passed;
  }
  Range unnamed = rs_range_without_variables(span.start);
  if (unnamed.size) *valid_in = unnamed;
  const Datatype *uniform = use->buffer->type->uniform;
  if (place.kind != PLACE_HEAP || (uniform && uniform->size == 1)) return true;
  return check_by_pointers(use, &snapshot, (Range){place.start, place.size});
}
