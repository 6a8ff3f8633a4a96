#include "mpi/collectives/data_check.h"
#include "mpi/buffers/nans.h"
#include "mpi/collectives/operators.h"
#include "mpi/datatypes/signature.h"
#include <string.h>

enum { EAGER_BYTES = 4000 }; // what every library sends without waiting for the receiver

typedef struct {
  int32_t sender; // a flat rank
  StackId stack;
  Signature signature;
  Description description;
  uint64_t undefined_size;
} BlockDetail; // followed by that many bytes

static int flat_rank_of(const CollectiveContext *context, const Side *side, int index) {
  return context->peers_first + side_peer(side, index);
}

static Buffer block_to_match(const DataLayout *data, const Side *side, int index) {
  return data->reduces ? data->operands : side_block(side, index);
}

// Libraries differ in how they pair the blocks of a neighbour that is listed twice, so those are not followed.
static bool is_followed(const Side *side, int index) {
  if (!side->peers) return true;
  int listings = 0;
  for (int i = 0; i < side->peer_count; i++) listings += side->peers[i] == side->peers[index];
  return listings == 1 && side->peers[index] != MPI_PROC_NULL;
}

// ---- The balance ----

static Signature signature_of_block(const Buffer *block) {
  return buffer_bytes(block) ? signature_of(block->type, block->count) : (Signature){0};
}

static uint64_t hash_of(const Buffer *block) {
  Signature signature = signature_of_block(block);
  return signature.bytes ? hash_mix(signature.hash + hash_mix((uint64_t)signature.bytes)) : 0;
}

// The weight of a run of flat ranks is the sum of theirs, with no loop, because the terms telescope.
static uint64_t weight(bool as_sender, int first, int count) {
  uint64_t seed = hash_mix(1 + as_sender);
  return hash_mix(seed + (uint64_t)(first + count)) - hash_mix(seed + (uint64_t)first);
}

static uint64_t side_sum(const DataLayout *data, const CollectiveContext *context, const Side *side) {
  if (!side->peer_count) return 0;
  bool outward = side == &data->out;
  uint64_t sum = 0;
  if (!side->blocks && !side->peers) {
    Buffer block = block_to_match(data, side, 0);
    sum = hash_of(&block) * weight(!outward, flat_rank_of(context, side, 0), side->peer_count);
  } else {
    for (int i = 0; i < side->peer_count; i++) {
      Buffer block = side_block(side, i);
      if (side_peer(side, i) != MPI_PROC_NULL)
        sum += hash_of(&block) * weight(!outward, flat_rank_of(context, side, i), 1);
    }
  }
  return sum * weight(outward, context->flat_rank, 1);
}

// ---- Details ----

static void send_detail(DataCheck *data_check, int index, int to) {
  ConsistencyCheck *check = &data_check->check;
  const Side *out = &data_check->data->out;
  Undefined undefined =
      data_check->outgoing ? data_check->outgoing[out->layout == LAYOUT_ONE ? 0 : index] : (Undefined){0};
  BlockDetail detail = {.sender = check->context.flat_rank, .stack = check->stack, .undefined_size = undefined.size};
  if (check->totals.balance) {
    Buffer block = block_to_match(data_check->data, out, index);
    detail.signature = signature_of_block(&block);
    detail.description = detail.signature.bytes ? datatype_describe(block.type, block.count) : (Description){"nothing"};
    channel_share_stack(context_world_rank(&check->context, to), check->stack);
  }
  consistency_send(check, to, range_at(&detail, sizeof detail), range_at(undefined.bytes, undefined.size));
}

// A broadcast's undefined bits go down a binary tree, so that the root's work does not grow with the ranks.
static bool is_relayed(const DataCheck *data_check) {
  const Shape *shape = data_check->data->shape;
  return shape->flow == FLOW_FROM_ROOT && shape->send.layout == LAYOUT_ONE && !data_check->check.totals.balance &&
         !data_check->check.context.comm->is_inter;
}

static int list_children(const ConsistencyCheck *check, int children[2]) {
  int size = check->context.size, root = check->common.root, count = 0;
  int own = (check->context.flat_rank - root + size) % size;
  for (int child = 2 * own + 1; child <= 2 * own + 2 && child < size; child++)
    children[count++] = (child + root) % size;
  return count;
}

static int send_details(ConsistencyCheck *check) {
  DataCheck *data_check = (DataCheck *)check;
  const DataLayout *data = data_check->data;
  if (!check->totals.balance && !(check->totals.flags & TOTALS_UNDEFINED)) return 0;
  if (check->context.edges_differ && data->in.peers) { // details would not pair up
    if (check->totals.balance) check->totals.flags |= TOTALS_MISMATCH;
    return 0;
  }
  if (is_relayed(data_check)) {
    if (!data->out.peer_count) return 1;
    int children[2], count = list_children(check, children);
    for (int i = 0; i < count; i++) send_detail(data_check, 0, children[i]);
    return 0;
  }
  int due = 0;
  for (int i = 0; i < data->out.peer_count; i++)
    if (is_followed(&data->out, i)) send_detail(data_check, i, flat_rank_of(&check->context, &data->out, i));
  for (int i = 0; i < data->in.peer_count; i++) due += is_followed(&data->in, i);
  return due;
}

// Ranks that differ on a length may pick different algorithms, or skip the call, and then the library hangs.
static bool would_hang(const DataCheck *data_check, int64_t sent, int64_t expected) {
  if (sent == expected || !errors_are_fatal(data_check->check.context.comm)) return false;
  return data_check->data->reduces || !smaller(sent, expected) || larger(sent, expected) > EAGER_BYTES;
}

static void compare(DataCheck *data_check, int from, const BlockDetail *detail, const Buffer *block) {
  Signature expected = signature_of_block(block);
  if (data_check->check.reported || signatures_equal(detail->signature, expected)) return;
  Description own = expected.bytes ? datatype_describe(block->type, block->count) : (Description){"nothing"};
  Finding finding = {.fault = data_check->data->reduces ? FAULT_COLLECTIVE_OPERANDS : FAULT_COLLECTIVE_SIGNATURES,
                     .flags = would_hang(data_check, detail->signature.bytes, expected.bytes) ? FINDING_ENDS_JOB : 0,
                     .texts = {[1] = own.text, detail->description.text}};
  consistency_raise(&data_check->check, &finding, from,
                    from == world.rank ? 0 : channel_stack_from(from, detail->stack));
}

static int index_of(const CollectiveContext *context, const Side *side, int flat_rank) {
  if (!side->peers) return flat_rank - flat_rank_of(context, side, 0);
  int index = 0;
  while (index < side->peer_count && flat_rank_of(context, side, index) != flat_rank) index++;
  return index;
}

static void receive_detail(ConsistencyCheck *check, int from, const void *bytes, size_t size) {
  DataCheck *data_check = (DataCheck *)check;
  const BlockDetail *detail = bytes;
  const Side *in = &data_check->data->in;
  int children[2], count = is_relayed(data_check) ? list_children(check, children) : 0;
  for (int i = 0; i < count; i++) consistency_send(check, children[i], range_at(bytes, size), (Range){0});

  int index = index_of(&check->context, in, detail->sender);
  if (index >= in->peer_count) return;
  Buffer block = block_to_match(data_check->data, in, index);
  if (check->totals.balance) compare(data_check, from, detail, &block);
  if (!detail->undefined_size) return;
  if (!data_check->incoming) data_check->incoming = NEW(Undefined, (size_t)in->peer_count);
  void *copy = memcpy(rs_private_alloc(detail->undefined_size), detail + 1, detail->undefined_size);
  data_check->incoming[index] = (Undefined){copy, detail->undefined_size};
}

// ---- A data check's life ----

static int distinct_blocks(const Side *side) {
  return side->layout == LAYOUT_ONE ? side->peer_count > 0 : side->peer_count;
}

static void free_undefined(Undefined *list, int count) {
  if (!list) return;
  for (int i = 0; i < count; i++)
    if (list[i].bytes) rs_private_free(list[i].bytes);
  rs_private_free(list);
}

static void destroy_data_check(ConsistencyCheck *check) {
  DataCheck *data_check = (DataCheck *)check;
  free_undefined(data_check->outgoing, distinct_blocks(&data_check->data->out));
  free_undefined(data_check->incoming, data_check->data->in.peer_count);
  data_layout_drop(data_check->data);
}

DataCheck *data_check_new(Call *call, const CollectiveContext *context, DataLayout *data) {
  static const ConsistencyKind kind = {send_details, receive_detail, destroy_data_check};
  DataCheck *data_check = (DataCheck *)consistency_new(call, context, &kind, sizeof *data_check);
  data_check->data = data_layout_hold(data);
  if (data->shape->flow == FLOW_FROM_ROOT) data_check->check.informs = data->out.peer_count > 0;
  if (data->shape->flow == FLOW_TO_ROOT) data_check->check.learns = data->in.peer_count > 0;
  return data_check;
}

static int flat_root(const Call *call, const CollectiveContext *context) {
  if (!has_arg(call, ARG_root) || !takes_part(call)) return NO_ROOT;
  return is_root(call) ? context->flat_rank : context->peers_first + (int)arg(call, ARG_root);
}

static void state_detail(ConsistencyCheck *check, const Call *call, const DataLayout *data) {
  if (call->scope->is_inter) return;
  if (data->shape->in_place == IN_PLACE_EVERYWHERE) {
    check->common.detail = data->out.in_place;
    check->detail_fault = FAULT_COLLECTIVE_IN_PLACE;
    check->detail_ends_job = data->shape->send.layout != LAYOUT_ONE;
  } else if (call->contract->variant == SHAPE_REDUCE_SCATTER) {
    for (size_t i = 0; i < (size_t)call->scope->size; i++)
      check->common.detail = hash_mix(check->common.detail + (uint64_t)arg_element(call, ARG_recvcounts, i) + 1);
    check->detail_name = argument_names[ARG_recvcounts];
    check->detail_ends_job = true;
  }
}

// The largest block that passes between this rank and another.
static int64_t largest_block(const DataLayout *data, const CollectiveContext *context, const Side *side) {
  int64_t largest = 0;
  int distinct = side->blocks || side->peers ? side->peer_count : (int)smaller(side->peer_count, 2);
  for (int i = 0; i < distinct; i++) {
    Buffer block = block_to_match(data, side, i);
    if (flat_rank_of(context, side, i) != context->flat_rank) largest = larger(largest, buffer_bytes(&block));
  }
  return largest;
}

// Whether the library would probably let this rank finish before the others arrive.
static bool data_layout_needs_nobody(const DataLayout *data, const CollectiveContext *context) {
  if (data->shape->flow == FLOW_NONE) return false;
  bool is_first_of_scan = data->shape->flow >= FLOW_UPWARD && context->flat_rank == 0;
  return (is_first_of_scan || !largest_block(data, context, &data->in)) &&
         largest_block(data, context, &data->out) <= EAGER_BYTES;
}

int64_t data_layout_largest_block(const DataLayout *data, const CollectiveContext *context) {
  return larger(largest_block(data, context, &data->in), largest_block(data, context, &data->out));
}

void data_check_state_arguments(DataCheck *data_check, const Call *call) {
  ConsistencyCheck *check = &data_check->check;
  DataLayout *data = data_check->data;
  const CollectiveContext *context = &check->context;
  if (!data->is_hashed) {
    data->balance = side_sum(data, context, &data->out) - side_sum(data, context, &data->in);
    data->needs_nobody = data_layout_needs_nobody(data, context);
    data->is_hashed = true;
  }
  check->common.op = operator_to_agree_on(call);
  check->common.root = flat_root(call, context);
  check->totals.balance = data->balance;
  state_detail(check, call, data);
}

static bool is_plain(const Buffer *span, void *context) {
  (void)context;
  return datatype_is_one_run(span->type, span->count) &&
         rs_is_plain(datatype_span(span->type, span->count, span->address));
}

void data_check_load(DataCheck *data_check, Call *call) {
  const Side *out = &data_check->data->out;
  if (data_check->data->reduces || rs_settings()->level == LEVEL_CALLS ||
      (side_each_span(out, is_plain, NULL) && !rs_nans_unfollowed))
    return;
  for (int i = 0; i < distinct_blocks(out); i++) {
    Buffer block = side_block(out, i);
    Undefined undefined = buffer_bytes(&block) ? undefined_pack(&block, &call->site) : (Undefined){0};
    if (!undefined.size) continue;
    if (!data_check->outgoing) data_check->outgoing = NEW(Undefined, (size_t)distinct_blocks(out));
    data_check->outgoing[i] = undefined;
    data_check->check.totals.flags |= TOTALS_UNDEFINED;
  }
}

void data_check_deliver(const DataCheck *data_check) {
  const Side *in = &data_check->data->in;
  if (!consistency_is_over(&data_check->check) || !data_check->incoming || in->in_place) return;
  for (int i = 0; i < in->peer_count; i++) {
    Buffer block = side_block(in, i);
    if (data_check->incoming[i].size) buffer_received(&block, buffer_bytes(&block), data_check->incoming[i]);
  }
}
