#include "mpi/collectives/data_layout.h"
#include "mpi/collectives/neighbours.h"
#include "mpi/collectives/operators.h"
#include "mpi/core/handles.h"

// ---- Rules that no argument's role can state ----

static bool check_communicator(Call *call, const Shape *shape) {
  if (is_among_neighbours(call) && !has_topology(call->scope)) RAISE_RECOVERABLE(call, NO_TOPOLOGY);
  else if (shape->flow >= FLOW_UPWARD && call->scope->is_inter) RAISE_RECOVERABLE(call, SCAN_ON_INTERCOMMUNICATOR);
  return !call->rejected;
}

// Why `part` cannot be MPI_IN_PLACE on this rank, or NULL if it can.
static const char *in_place_objection(const Call *call, const Shape *shape, const Part *part) {
  if (shape->in_place == IN_PLACE_NEVER || is_among_neighbours(call)) return "this call has no in-place form";
  if (call->scope->is_inter) return "an intercommunicator has no in-place form";
  if (part == &shape->send && shape->flow == FLOW_FROM_ROOT) return "only recvbuf may be";
  if (part == &shape->receive && shape->flow != FLOW_FROM_ROOT) return "only sendbuf may be";
  return shape->in_place == IN_PLACE_AT_ROOT && !is_root(call) ? "only the root may work in place" : NULL;
}

static bool check_in_place(Call *call, const Shape *shape, const Part *part) {
  const char *objection = is_in_place(call, part) ? in_place_objection(call, shape, part) : NULL;
  if (objection) RAISE_RECOVERABLE(call, IN_PLACE_MISUSED, .texts = {[1] = argument_names[part->buffer], objection});
  return !objection;
}

// ---- Sides ----

static void find_peers(const Call *call, Side *side, Direction direction) {
  Flow flow = shape_of(call)->flow;
  if (flow == (direction == NEIGHBOURS_OUT ? FLOW_TO_ROOT : FLOW_FROM_ROOT)) {
    side->peer_count = 1;
    side->first_peer = (int)arg(call, ARG_root);
    return;
  }
  side->peer_count = direction == NEIGHBOURS_OUT ? destination_count(call) : source_count(call);
  if (is_among_neighbours(call)) side->peers = neighbour_ranks(call->scope, direction);
}

static Word share_of(const Call *call, const Part *part, int rank) {
  return part->count == ARG_recvcounts ? arg_element(call, part->count, (size_t)rank) : arg(call, part->count);
}

static Word count_of(const Call *call, const Part *part) {
  if (part->layout == LAYOUT_OWN_SHARE) return share_of(call, part, call->scope->rank);
  if (part->layout != LAYOUT_ALL_SHARES) return arg(call, part->count);
  if (part->count != ARG_recvcounts) return arg(call, part->count) * call->scope->size;
  Word total = 0;
  for (int rank = 0; rank < call->scope->size; rank++) total += share_of(call, part, rank);
  return total;
}

static Datatype *type_of(const Call *call, const Part *part) {
  const Handle *handle = arg_handle(call, part->type);
  return handle ? handle->type : NULL;
}

static Buffer held(Buffer buffer) {
  if (buffer.type) datatype_hold(buffer.type);
  else buffer.count = 0;
  return buffer;
}

static Buffer typed_block(Call *call, const Part *part, const Side *side, size_t index, Word count) {
  Word type = arg_element(call, part->type, index);
  const Handle *handle = count ? handle_check(call, part->type, HANDLE_DATATYPE, type) : NULL;
  uintptr_t address = side->block.address + (uintptr_t)arg_element(call, part->displacements, index);
  return (Buffer){address, count, handle ? handle->type : NULL, part->buffer};
}

static void lay_out(Call *call, const Part *part, Side *side) {
  side->block = (Buffer){.address = (uintptr_t)arg(call, part->buffer), .name = part->buffer};
  if (part->layout != LAYOUT_TYPED) side->block.type = type_of(call, part);
  if (part->layout != LAYOUT_VARIED && part->layout != LAYOUT_TYPED) {
    side->layout = part->layout == LAYOUT_EQUAL ? LAYOUT_EQUAL : LAYOUT_ONE;
    side->block.count = count_of(call, part);
    side->block = held(side->block);
    return;
  }
  side->layout = LAYOUT_VARIED;
  side->block = held(side->block);
  side->blocks = NEW(Buffer, (size_t)side->peer_count + 1);
  for (size_t i = 0; i < (size_t)side->peer_count && !call->rejected; i++) {
    Word count = side_peer(side, (int)i) == MPI_PROC_NULL ? 0 : arg_element(call, part->count, i);
    side->blocks[i] = held(part->layout == LAYOUT_TYPED
                               ? typed_block(call, part, side, i, count)
                               : buffer_slice(&side->block, arg_element(call, part->displacements, i), count));
  }
}

// The side that is MPI_IN_PLACE is described by the other: as a whole, or by this rank's block of it.
static void lay_out_in_place(Call *call, const DataLayout *data, const Part *part, Side *side, const Side *other) {
  side->in_place = true;
  if (data->reduces)
    side->block = held((Buffer){other->block.address, count_of(call, part), other->block.type, other->block.name});
  else if (part->layout == LAYOUT_ONE) side->block = held(side_block(other, call->scope->rank));
  else lay_out(call, &data->shape->receive, side);
}

static void side_free(Side *side) {
  datatype_drop(side->block.type);
  if (side->peers) rs_private_free(side->peers);
  if (!side->blocks) return;
  for (int i = 0; i < side->peer_count; i++) datatype_drop(side->blocks[i].type);
  rs_private_free(side->blocks);
}

static bool follows(const Buffer *span, const Buffer *block) {
  return span->type == block->type && buffer_slice(span, span->count, 0).address == block->address;
}

bool side_each_span(const Side *side, SpanVisitor *visit, void *context) {
  if (side->layout == LAYOUT_ONE)
    return !side->peer_count || !buffer_bytes(&side->block) || visit(&side->block, context);
  Buffer span = side->block;
  if (side->layout == LAYOUT_EQUAL && !side->peers) {
    span.count *= side->peer_count;
    return !buffer_bytes(&span) || visit(&span, context);
  }
  span.count = 0;
  for (int i = 0; i < side->peer_count; i++) {
    Buffer block = side_block(side, i);
    if (!buffer_bytes(&block)) continue;
    if (span.count && follows(&span, &block)) {
      span.count += block.count;
      continue;
    }
    if (span.count && !visit(&span, context)) return false;
    span = block;
  }
  return !span.count || visit(&span, context);
}

// ---- Layouts ----

static DataLayout *data_layout_new(Call *call) {
  const Shape *shape = shape_of(call);
  const Part *send = &shape->send, *receive = &shape->receive;
  bool is_sender = sends(call), is_receiver = receives(call);
  if (!check_communicator(call, shape) || (is_sender && !check_in_place(call, shape, send)) ||
      (is_receiver && !check_in_place(call, shape, receive)))
    return NULL;

  DataLayout *data = NEW(DataLayout, 1);
  data->references = 1;
  data->shape = shape;
  data->reduces = has_arg(call, ARG_op) && takes_part(call);
  if (is_sender) find_peers(call, &data->out, NEIGHBOURS_OUT);
  // The first rank of an exclusive scan receives nothing, but must match the others all the same.
  if (is_receiver || shape->flow == FLOW_STRICTLY_UPWARD) find_peers(call, &data->in, NEIGHBOURS_IN);
  if (call->contract->variant == SHAPE_BCAST && is_sender && !call->scope->is_inter) { // it matches itself
    find_peers(call, &data->in, NEIGHBOURS_IN);
    lay_out(call, receive, &data->in);
    data->in.in_place = true;
  }
  bool sends_in_place = is_sender && is_in_place(call, send),
       receives_in_place = is_receiver && is_in_place(call, receive);
  if (is_sender && !sends_in_place) lay_out(call, send, &data->out);
  if (is_receiver && !receives_in_place) lay_out(call, receive, &data->in);
  if (sends_in_place) lay_out_in_place(call, data, send, &data->out, &data->in);
  if (receives_in_place) lay_out_in_place(call, data, receive, &data->in, &data->out);
  if (data->reduces) {
    data->operands = is_sender ? data->out.block : data->in.block;
    operator_check_reduction(call, &data->operands);
  }
  if (!call->rejected) return data;
  data_layout_drop(data);
  return NULL;
}

// Whether the layout follows from the arguments' values and the rank alone, and holds nothing that can be freed.
static bool is_reusable(const Call *call, const DataLayout *data) {
  for (const Side *side = &data->out; side <= &data->in; side++)
    if (side->blocks || side->peers || (side->block.type && !side->block.type->name)) return false;
  return !call->reported && !has_arg(call, ARG_recvcounts);
}

// A solver makes the same few calls in every iteration.
DataLayout *data_layout_of(Call *call) {
  enum { REMEMBERED = 16, MOST_ARGUMENTS = 8 };
  typedef struct {
    const Contract *contract;
    int rank, size;
    Word arguments[MOST_ARGUMENTS];
  } Key;
  static struct {
    Key key;
    DataLayout *data;
  } remembered[REMEMBERED];
  const Contract *contract = call->contract;
  if (world.concurrent || call->scope->is_inter || is_among_neighbours(call) ||
      contract->parameter_count > MOST_ARGUMENTS)
    return data_layout_new(call);
  __typeof__(*remembered) *known = &remembered[call->site.pc % REMEMBERED];
  bool is_same =
      known->key.contract == contract && known->key.rank == call->scope->rank && known->key.size == call->scope->size;
  for (unsigned i = 0; i < contract->parameter_count; i++) is_same &= known->key.arguments[i] == call->args[i];
  if (is_same) return data_layout_hold(known->data);
  DataLayout *data = data_layout_new(call);
  if (!data || !is_reusable(call, data)) return data;
  if (known->data) data_layout_drop(known->data);
  known->data = data_layout_hold(data);
  known->key = (Key){contract, call->scope->rank, call->scope->size};
  for (unsigned i = 0; i < contract->parameter_count; i++) known->key.arguments[i] = call->args[i];
  return data;
}

static int count_references(DataLayout *data, int more) {
  return world.concurrent ? __atomic_add_fetch(&data->references, more, __ATOMIC_ACQ_REL) : (data->references += more);
}

DataLayout *data_layout_hold(DataLayout *data) {
  count_references(data, 1);
  return data;
}

void data_layout_drop(DataLayout *data) {
  if (count_references(data, -1)) return;
  side_free(&data->out);
  side_free(&data->in);
  rs_private_free(data->spans);
  rs_private_free(data);
}
