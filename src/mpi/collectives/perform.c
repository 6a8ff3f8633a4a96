#include "mpi/collectives/perform.h"
#include "mpi/buffers/nans.h"
#include "mpi/collectives/hangs.h"
#include "mpi/collectives/memory.h"
#include "mpi/collectives/operators.h"
#include "mpi/requests/request.h"

enum { MAX_ARRAYS = 4 };

typedef struct {
  Request request;
  DataLayout *data;
  CollectiveContext *context; // its own, for the starts of a persistent request
  DataCheck *data_check;      // while it is active, unless only local checks can be made
  bool valid;                 // its buffers drew no finding
  bool checks_operands;
  int root;
  int array_count;
  Buffer arrays[MAX_ARRAYS]; // counts and displacements
} Pending;

// A program's own operator reads partial results that the library has put into the receive buffer.
static void prepare_reduction(Call *call, const DataLayout *data, bool checks_operands) {
  if (!data->reduces) return;
  if (checks_operands && data->out.peer_count) buffer_check_defined(call, &data->out.block);
  data_layout_mark_received(data);
}

static void mark_results(const DataLayout *data, const DataCheck *data_check) {
  data_layout_mark_received(data);
  if (UNLIKELY(rs_nans_exist) && data->reduces && data->in.peer_count) buffer_nans_reduced(&data->in.block);
  if (data_check) data_check_deliver(data_check);
}

static bool orders_all(const Call *call, const DataLayout *data) {
  return (data->shape->flow == FLOW_NONE || data->shape->flow == FLOW_ALL) && !call->scope->is_inter;
}

static DataCheck *check_with_others(Call *call, DataLayout *data, bool with_data) {
  CollectiveContext *context = context_of(call->scope);
  if (!context) return NULL;
  DataCheck *data_check = data_check_new(call, context, data);
  data_check_state_arguments(data_check, call);
  if (with_data) data_check_load(data_check, call);
  bool optional = call_is(call, TRAIT_PERSISTENT) || data->needs_nobody;
  consistency_reach(&data_check->check, context, call, optional, orders_all(call, data));
  return data_check;
}

static int perform_blocking(Call *call, DataLayout *data, bool valid) {
  if (valid) prepare_reduction(call, data, operator_uses_all(call, &data->operands));
  DataCheck *data_check = check_with_others(call, data, valid);
  int code = data_check ? call_real_unless_hung(data_check, call) : call_real(call);
  if (data_check) consistency_note_returned(&data_check->check);
  mark_results(data, data_check);
  if (data_check) consistency_drop(&data_check->check);
  return code;
}

// ---- Requests ----

static void activate(Pending *pending, Call *call) {
  if (!pending->valid) return;
  if (pending->data_check) data_check_load(pending->data_check, call);
  data_layout_take_buffers(&pending->request.owned, call, pending->data);
  for (int i = 0; i < pending->array_count; i++)
    ownership_take(&pending->request.owned, call, &pending->arrays[i], ACCESS_READ);
  prepare_reduction(call, pending->data, pending->checks_operands); // last, since no buffer is taken after a finding
}

// The ranks agreed on the arguments when they made the request, so this check only brings what may have changed.
static void start_persistent(Request *request, Call *call) {
  Pending *pending = (Pending *)request;
  pending->valid = pending->valid && data_layout_check_buffers(call, pending->data);
  if (pending->context) {
    pending->data_check = data_check_new(call, pending->context, pending->data);
    pending->data_check->check.common = (CommonArguments){.function = ID_MPI_Start, .root = pending->root};
  }
  activate(pending, call);
  if (pending->context) consistency_begin(&pending->data_check->check, pending->context);
}

static bool is_undecided(Request *request) {
  const DataCheck *data_check = ((Pending *)request)->data_check;
  return data_check && !consistency_is_over(&data_check->check);
}

static Progress foresee(Request *request) {
  return is_undecided(request) && !((Pending *)request)->data->needs_nobody ? PROGRESS_BLOCKED : PROGRESS_HELD;
}

static void describe(Request *request, Dependencies *dependencies, bool added) {
  if (is_undecided(request)) consistency_describe(&((Pending *)request)->data_check->check, dependencies, added);
}

static void drop_data_check(Pending *pending) {
  if (pending->data_check) consistency_drop(&pending->data_check->check);
  pending->data_check = NULL;
}

static void completed(Request *request, Call *call, const MPI_Status *status, bool intact) {
  (void)status;
  Pending *pending = (Pending *)request;
  // A wait that includes I/O requests may get here before the check is over. After a barrier, every member has begun
  // it.
  if (call && is_undecided(request) && pending->data->shape->flow == FLOW_NONE)
    consistency_await(&pending->data_check->check, call, false);
  if (call && pending->data_check && !request->was_optional)
    consistency_note_waited(&pending->data_check->check, call, pending->data->needs_nobody);
  if (pending->data_check) consistency_conclude(&pending->data_check->check, call);
  mark_results(pending->data, intact ? pending->data_check : NULL);
  drop_data_check(pending);
}

static void destroy(Request *request) {
  Pending *pending = (Pending *)request;
  drop_data_check(pending);
  context_free(pending->context);
  data_layout_drop(pending->data);
}

static void note_arrays(Pending *pending, const Call *call, const Part *part, const Side *side) {
  if (!side->peer_count || side->in_place) return;
  bool has_displacements = part->layout == LAYOUT_VARIED || part->layout == LAYOUT_TYPED;
  bool has_shares = part->layout == LAYOUT_OWN_SHARE && part->count == ARG_recvcounts;
  size_t length = (size_t)(has_shares ? call->scope->size : side->peer_count);
  Name names[] = {part->count, part->displacements};
  for (int i = 0; i < (has_displacements ? 2 : has_shares); i++)
    pending->arrays[pending->array_count++] =
        buffer_of_bytes(names[i], arg_pointer(call, names[i]), length * parameter_of(call, names[i])->element);
}

static Pending *pending_new(Call *call, DataLayout *data, bool valid) {
  static const RequestKind kind = {.start = start_persistent,
                                   .foresee = foresee,
                                   .holds = is_undecided,
                                   .describe = describe,
                                   .completed = completed,
                                   .destroy = destroy};
  Pending *pending = (Pending *)request_new(call, &kind, sizeof *pending);
  pending->data = data_layout_hold(data);
  pending->valid = valid;
  pending->checks_operands = operator_uses_all(call, &data->operands);
  note_arrays(pending, call, &data->shape->send, &data->out);
  note_arrays(pending, call, &data->shape->receive, &data->in);
  return pending;
}

static int perform_nonblocking(Call *call, DataLayout *data, bool valid) {
  Pending *pending = pending_new(call, data, valid);
  CollectiveContext *context = context_of(call->scope);
  if (context) {
    pending->data_check = data_check_new(call, context, data);
    data_check_state_arguments(pending->data_check, call);
  }
  activate(pending, call);
  if (context) consistency_begin(&pending->data_check->check, context);
  return request_issue(call, &pending->request, call_real(call));
}

static int make_persistent(Call *call, DataLayout *data, bool valid) {
  Pending *pending = pending_new(call, data, valid);
  DataCheck *data_check = check_with_others(call, data, false);
  if (data_check) {
    pending->root = data_check->check.common.root;
    pending->context = context_derive(context_of(call->scope));
  }
  int code = call_real(call);
  if (data_check) consistency_note_returned(&data_check->check), consistency_drop(&data_check->check);
  return request_issue(call, &pending->request, code);
}

static int perform_laid_out(Call *call) {
  DataLayout *data = data_layout_of(call);
  if (!data) return call_real(call);
  bool valid = data_layout_check_buffers(call, data);
  int code;
  if (call->rejected) code = call_real(call);
  else if (call_is(call, TRAIT_PERSISTENT)) code = make_persistent(call, data, valid);
  else if (has_arg(call, ARG_request)) code = perform_nonblocking(call, data, valid);
  else code = perform_blocking(call, data, valid);
  data_layout_drop(data);
  return code;
}

// Nothing gives the calls of two threads the same order on every rank.
int perform_collective(Call *call) {
  CollectiveContext *context = world.concurrent && !call->outer ? context_of(call->scope) : NULL;
  if (!context) return perform_laid_out(call);
  StackId other = __atomic_exchange_n(&context->in_progress, call_stack(call), __ATOMIC_RELAXED);
  if (other) RAISE(call, COLLECTIVES_AT_ONCE, .related = {{.label = LABEL_OTHER_COLLECTIVE, .stack = other}});
  StackId unordered = threads_overlap ? rs_follow_call(&context->latest) : 0;
  if (unordered && !other)
    RAISE(call, COLLECTIVES_AT_ONCE, .related = {{.label = LABEL_UNORDERED_CALL, .stack = unordered}});
  int code = perform_laid_out(call);
  __atomic_store_n(&context->in_progress, 0, __ATOMIC_RELAXED);
  return code;
}

int reduce_locally(Call *call) {
  Buffer in = call_buffer(call, ARG_inbuf), inout = call_buffer(call, ARG_inoutbuf);
  operator_check_reduction(call, &in);
  if (call->reported || call->rejected) return call_real(call);
  if (operator_uses_all(call, &in) && buffer_check_defined(call, &in)) buffer_check_defined(call, &inout);
  if (operator_of(call) != OPERATOR_USER) buffer_mark_defined(&inout);
  return call_real(call);
}
