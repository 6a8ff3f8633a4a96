#include "mpi/collectives/perform.h"
#include "mpi/collectives/hangs.h"
#include "mpi/collectives/memory.h"
#include "mpi/collectives/operators.h"
#include "mpi/requests/request.h"

enum { MAX_ARRAYS = 4 };

typedef struct {
  Request request;
  Plan *plan;
  Party *party;       // its own, for the starts of a persistent request
  Exchange *exchange; // while it is active, unless only local checks can be made
  bool valid;         // its buffers drew no finding
  bool checks_operands;
  int root;
  int array_count;
  Buffer arrays[MAX_ARRAYS]; // counts and displacements
} Pending;

// A program's own operator reads partial results that the library has put into the receive buffer.
static void prepare_reduction(Call *call, const Plan *plan, bool checks_operands) {
  if (!plan->reduces) return;
  if (checks_operands && plan->out.peer_count) buffer_check_defined(call, &plan->out.block);
  plan_mark_received(plan);
}

static void mark_results(const Plan *plan, const Exchange *exchange) {
  plan_mark_received(plan);
  if (exchange) exchange_deliver(exchange);
}

static bool orders_all(const Call *call, const Plan *plan) {
  return (plan->shape->flow == FLOW_NONE || plan->shape->flow == FLOW_ALL) && !call->scope->is_inter;
}

static Exchange *agree(Call *call, Plan *plan, bool with_data) {
  Party *party = party_of(call->scope);
  if (!party) return NULL;
  Exchange *exchange = exchange_new(call, party, plan);
  exchange_state_terms(exchange, call);
  if (with_data) exchange_load(exchange, call);
  bool optional = call_is(call, TRAIT_PERSISTENT) || plan->needs_nobody;
  agreement_reach(&exchange->agreement, party, call, optional, orders_all(call, plan));
  return exchange;
}

static int perform_blocking(Call *call, Plan *plan, bool valid) {
  if (valid) prepare_reduction(call, plan, operator_uses_all(call, &plan->operands));
  Exchange *exchange = agree(call, plan, valid);
  int code = exchange ? call_real_unless_hung(exchange, call) : call_real(call);
  mark_results(plan, exchange);
  if (exchange) agreement_drop(&exchange->agreement);
  return code;
}

// ---- Requests ----

static void activate(Pending *pending, Call *call) {
  if (!pending->valid) return;
  if (pending->exchange) exchange_load(pending->exchange, call);
  plan_take_buffers(&pending->request.owned, call, pending->plan);
  for (int i = 0; i < pending->array_count; i++)
    ownership_take(&pending->request.owned, call, &pending->arrays[i], ACCESS_READ);
  prepare_reduction(call, pending->plan, pending->checks_operands); // last, since no buffer is taken after a finding
}

// The ranks agreed on the arguments when they made the request, so this agreement only brings what may have changed.
static void start_persistent(Request *request, Call *call) {
  Pending *pending = (Pending *)request;
  pending->valid = pending->valid && plan_check_buffers(call, pending->plan);
  if (pending->party) {
    pending->exchange = exchange_new(call, pending->party, pending->plan);
    pending->exchange->agreement.terms = (Terms){.function = ID_MPI_Start, .root = pending->root};
  }
  activate(pending, call);
  if (pending->party) agreement_begin(&pending->exchange->agreement, pending->party);
}

static bool is_undecided(Request *request) {
  const Exchange *exchange = ((Pending *)request)->exchange;
  return exchange && !agreement_is_over(&exchange->agreement);
}

static Progress foresee(Request *request) {
  return is_undecided(request) && !((Pending *)request)->plan->needs_nobody ? PROGRESS_BLOCKED : PROGRESS_HELD;
}

static void describe(Request *request, Needs *needs, bool added) {
  if (is_undecided(request)) agreement_describe(&((Pending *)request)->exchange->agreement, needs, added);
}

static void drop_exchange(Pending *pending) {
  if (pending->exchange) agreement_drop(&pending->exchange->agreement);
  pending->exchange = NULL;
}

static void completed(Request *request, Call *call, const MPI_Status *status, bool intact) {
  (void)status;
  Pending *pending = (Pending *)request;
  // A call that also completes I/O requests does not foresee. After a barrier, though, every ballot is on its way.
  if (call && is_undecided(request) && pending->plan->shape->flow == FLOW_NONE)
    agreement_await(&pending->exchange->agreement, call, false);
  if (pending->exchange) agreement_conclude(&pending->exchange->agreement, call);
  mark_results(pending->plan, intact ? pending->exchange : NULL);
  drop_exchange(pending);
}

static void destroy(Request *request) {
  Pending *pending = (Pending *)request;
  drop_exchange(pending);
  party_free(pending->party);
  plan_drop(pending->plan);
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

static Pending *pending_new(Call *call, Plan *plan, bool valid) {
  static const RequestKind kind = {.start = start_persistent,
                                   .foresee = foresee,
                                   .holds = is_undecided,
                                   .describe = describe,
                                   .completed = completed,
                                   .destroy = destroy};
  Pending *pending = (Pending *)request_new(call, &kind, sizeof *pending);
  pending->plan = plan_hold(plan);
  pending->valid = valid;
  pending->checks_operands = operator_uses_all(call, &plan->operands);
  note_arrays(pending, call, &plan->shape->send, &plan->out);
  note_arrays(pending, call, &plan->shape->receive, &plan->in);
  return pending;
}

static int perform_nonblocking(Call *call, Plan *plan, bool valid) {
  Pending *pending = pending_new(call, plan, valid);
  Party *party = party_of(call->scope);
  if (party) {
    pending->exchange = exchange_new(call, party, plan);
    exchange_state_terms(pending->exchange, call);
  }
  activate(pending, call);
  if (party) agreement_begin(&pending->exchange->agreement, party);
  return request_issue(call, &pending->request, call_real(call));
}

static int make_persistent(Call *call, Plan *plan, bool valid) {
  Pending *pending = pending_new(call, plan, valid);
  Exchange *exchange = agree(call, plan, false);
  if (exchange) {
    pending->root = exchange->agreement.terms.root;
    pending->party = party_derive(party_of(call->scope));
    agreement_drop(&exchange->agreement);
  }
  return request_issue(call, &pending->request, call_real(call));
}

static int perform_planned(Call *call) {
  Plan *plan = plan_of(call);
  if (!plan) return call_real(call);
  bool valid = plan_check_buffers(call, plan);
  int code;
  if (call->rejected) code = call_real(call);
  else if (call_is(call, TRAIT_PERSISTENT)) code = make_persistent(call, plan, valid);
  else if (has_arg(call, ARG_request)) code = perform_nonblocking(call, plan, valid);
  else code = perform_blocking(call, plan, valid);
  plan_drop(plan);
  return code;
}

// Nothing gives the calls of two threads the same order on every rank.
int perform_collective(Call *call) {
  Party *party = world.concurrent && !call->outer ? party_of(call->scope) : NULL;
  if (!party) return perform_planned(call);
  StackId other = __atomic_exchange_n(&party->in_progress, call_stack(call), __ATOMIC_RELAXED);
  if (other) RAISE(call, COLLECTIVES_AT_ONCE, .related = {{.label = LABEL_OTHER_COLLECTIVE, .stack = other}});
  int code = perform_planned(call);
  __atomic_store_n(&party->in_progress, 0, __ATOMIC_RELAXED);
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
