#include "mpi/rma/operands.h"
#include "mpi/datatypes/signature.h"
#include "mpi/rma/calls.h"

static Buffer element_at(const Call *call, Name name) {
  if (!has_arg(call, name) || !arg_significant(call, name)) return (Buffer){0};
  return (Buffer){(uintptr_t)arg(call, name), 1, arg_handle(call, ARG_datatype)->type, name};
}

static Buffer target_of(const Call *call) {
  const Handle *type = arg_handle(call, ARG_target_datatype);
  return type ? (Buffer){.count = arg(call, ARG_target_count), .type = type->type} : (Buffer){0};
}

void operands_read(const Call *call, Operands *operands) {
  OperationKind kind = (OperationKind)call->contract->variant;
  operands->op = operator_of(call);
  operands->is_atomic = kind >= RMA_ACCUMULATE;
  operands->writes = kind != RMA_GET && operands->op != OPERATOR_NO_OP;
  operands->fetches = kind != RMA_PUT && kind != RMA_ACCUMULATE;
  operands->compare = element_at(call, ARG_compare_addr);
  if (kind >= RMA_FETCH_AND_OP) {
    operands->source = element_at(call, ARG_origin_addr);
    operands->target = operands->result = element_at(call, ARG_result_addr);
  } else {
    operands->source = kind == RMA_GET ? (Buffer){0} : call_buffer(call, ARG_origin_addr);
    operands->result =
        operands->fetches ? call_buffer(call, kind == RMA_GET ? ARG_origin_addr : ARG_result_addr) : (Buffer){0};
    operands->target = target_of(call);
  }
  operands->bytes = buffer_bytes(&operands->target);
  if (!operands->fetches) operands->bytes = smaller(operands->bytes, buffer_bytes(&operands->source));
}

// ---- Types ----

// An operation matches as a message does: what is sent must be the start of what can be received.
static bool check_signatures(Call *call, const Buffer *sent, const Buffer *room, bool is_outward) {
  if (!buffer_bytes(sent) || (sent->type == room->type && sent->count <= room->count)) return true;
  SignatureMatch match =
      room->type ? signature_match(signature_of(sent->type, sent->count), room->type, room->count) : SIGNATURE_TOO_LONG;
  if (match == SIGNATURES_MATCH) return true;
  Description from = datatype_describe(sent->type, sent->count);
  Description to = room->type ? datatype_describe(room->type, room->count) : (Description){"nothing"};
  Name origin = is_outward ? sent->name : room->name;
  OBJECT(call, TRANSFER_SIGNATURES,
         .texts = {[1] = argument_names[origin], is_outward ? from.text : to.text, is_outward ? to.text : from.text});
  return false;
}

static void check_atomic(Call *call, const Operands *operands) {
  const Datatype *type = operands->target.type;
  OperationKind kind = (OperationKind)call->contract->variant;
  const char *objection = NULL;
  Name about = ARG_op;
  if (operands->op == OPERATOR_USER) {
    objection = "must be predefined";
  } else if (operands->op == OPERATOR_NO_OP && !operands->fetches) {
    objection = "is MPI_NO_OP, which is only for calls that fetch";
  } else if (kind == RMA_COMPARE_AND_SWAP &&
             (type->member_count || type->basic_class == CLASS_REAL || type->basic_class == CLASS_COMPLEX)) {
    about = ARG_datatype;
    objection = "must be a predefined integer, logical or byte type";
  }
  if (objection) RAISE_RECOVERABLE(call, UNSUITABLE_ARGUMENT, .texts = {[1] = argument_names[about], objection});
  else if (operands->bytes) operator_check_type(call, type);
}

void operands_check_types(Call *call, const Operands *operands) {
  if (!check_signatures(call, &operands->source, &operands->target, true)) return;
  if (operands->fetches && !check_signatures(call, &operands->target, &operands->result, false)) return;
  if (operands->is_atomic) check_atomic(call, operands);
}

// ---- Bounds ----

typedef struct {
  Window *window;
  Peer *peer;
  Range outside;
} Attached;

static bool run_is_attached(Range run, void *context) {
  Attached *attached = context;
  attached->outside = run;
  return is_attached(attached->window, attached->peer, run);
}

void operands_check_bounds(Call *call, Operands *operands, Window *window, Peer *peer) {
  Buffer *target = &operands->target;
  WindowPart part = window->parts[peer->rank];
  int64_t displacement = arg(call, ARG_target_disp), offset;
  bool overflows = __builtin_mul_overflow(displacement, part.unit, &offset);
  target->address = (uintptr_t)offset;
  if (!buffer_bytes(target)) return;
  Related made = {.label = LABEL_WINDOW_CREATED, .stack = window->handle->made};
  if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
    Attached attached = {window, peer, {0}};
    if (!datatype_each_run(target->type, target->count, target->address, run_is_attached, &attached))
      RAISE_RECOVERABLE(call, OUTSIDE_ATTACHED,
                        .numbers = {peer->rank, (int64_t)attached.outside.size, (int64_t)attached.outside.start},
                        .related = {made});
    return;
  }
  Range span = datatype_span(target->type, target->count, target->address);
  int64_t first = (int64_t)span.start;
  if (overflows || first < 0 || first > part.size || span.size > (size_t)(part.size - first))
    RAISE_RECOVERABLE(call, OUTSIDE_WINDOW,
                      .numbers = {peer->rank, (int64_t)span.size, first, part.size, displacement, part.unit},
                      .related = {made});
}
