#include "mpi/collectives/exchange.h"
#include "mpi/collectives/operators.h"
#include "mpi/datatypes/signature.h"
#include <string.h>

enum { EAGER_BYTES = 4000 }; // what every library sends without waiting for the receiver

typedef struct {
  int32_t sender; // a position
  StackId stack;
  Signature signature;
  Description description;
  uint64_t undefined_size;
} Parcel; // followed by that many bytes

static int position_of(const Party *party, const Side *side, int index) {
  return party->peers_first + side_peer(side, index);
}

static Buffer block_to_match(const Plan *plan, const Side *side, int index) {
  return plan->reduces ? plan->operands : side_block(side, index);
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
  return signature.bytes ? scramble(signature.hash + scramble((uint64_t)signature.bytes)) : 0;
}

// The weight of a run of positions is the sum of theirs, with no loop, because the terms telescope.
static uint64_t weight(bool as_sender, int first, int count) {
  uint64_t seed = as_sender ? 0x9e3779b97f4a7c15 : 0x632be59bd9b4e019;
  return scramble(seed + (uint64_t)(first + count)) - scramble(seed + (uint64_t)first);
}

static uint64_t side_sum(const Plan *plan, const Party *party, const Side *side) {
  if (!side->peer_count) return 0;
  bool outward = side == &plan->out;
  uint64_t sum = 0;
  if (!side->blocks && !side->peers) {
    Buffer block = block_to_match(plan, side, 0);
    sum = hash_of(&block) * weight(!outward, position_of(party, side, 0), side->peer_count);
  } else {
    for (int i = 0; i < side->peer_count; i++) {
      Buffer block = side_block(side, i);
      if (side_peer(side, i) != MPI_PROC_NULL)
        sum += hash_of(&block) * weight(!outward, position_of(party, side, i), 1);
    }
  }
  return sum * weight(outward, party->position, 1);
}

// ---- Parcels ----

static void send_parcel(Exchange *exchange, int index, int to) {
  Agreement *agreement = &exchange->agreement;
  const Side *out = &exchange->plan->out;
  Undefined undefined = exchange->outgoing ? exchange->outgoing[out->layout == LAYOUT_ONE ? 0 : index] : (Undefined){0};
  Parcel parcel = {.sender = agreement->party.position, .stack = agreement->stack, .undefined_size = undefined.size};
  if (agreement->tally.balance) {
    Buffer block = block_to_match(exchange->plan, out, index);
    parcel.signature = signature_of_block(&block);
    parcel.description = parcel.signature.bytes ? datatype_describe(block.type, block.count) : (Description){"nothing"};
    channel_share_stack(party_world_rank(&agreement->party, to), agreement->stack);
  }
  agreement_send(agreement, to, range_at(&parcel, sizeof parcel), range_at(undefined.bytes, undefined.size));
}

// A broadcast's undefined bits go down a binary tree, so that the root's work does not grow with the ranks.
static bool is_relayed(const Exchange *exchange) {
  const Shape *shape = exchange->plan->shape;
  return shape->flow == FLOW_FROM_ROOT && shape->send.layout == LAYOUT_ONE && !exchange->agreement.tally.balance &&
         !exchange->agreement.party.comm->is_inter;
}

static int list_children(const Agreement *agreement, int children[2]) {
  int size = agreement->party.size, root = agreement->terms.root, count = 0;
  int own = (agreement->party.position - root + size) % size;
  for (int child = 2 * own + 1; child <= 2 * own + 2 && child < size; child++)
    children[count++] = (child + root) % size;
  return count;
}

static int send_parcels(Agreement *agreement) {
  Exchange *exchange = (Exchange *)agreement;
  const Plan *plan = exchange->plan;
  if (!agreement->tally.balance && !(agreement->tally.flags & TALLY_UNDEFINED)) return 0;
  if (agreement->party.edges_differ && plan->in.peers) { // parcels would not pair up
    if (agreement->tally.balance) agreement->tally.flags |= TALLY_DISPUTED;
    return 0;
  }
  if (is_relayed(exchange)) {
    if (!plan->out.peer_count) return 1;
    int children[2], count = list_children(agreement, children);
    for (int i = 0; i < count; i++) send_parcel(exchange, 0, children[i]);
    return 0;
  }
  int due = 0;
  for (int i = 0; i < plan->out.peer_count; i++)
    if (is_followed(&plan->out, i)) send_parcel(exchange, i, position_of(&agreement->party, &plan->out, i));
  for (int i = 0; i < plan->in.peer_count; i++) due += is_followed(&plan->in, i);
  return due;
}

// Ranks that differ on a length may pick different algorithms, or skip the call, and then the library hangs.
static bool would_hang(const Exchange *exchange, int64_t sent, int64_t expected) {
  if (sent == expected || !errors_are_fatal(exchange->agreement.party.comm)) return false;
  return exchange->plan->reduces || !smaller(sent, expected) || larger(sent, expected) > EAGER_BYTES;
}

static void compare(Exchange *exchange, int from, const Parcel *parcel, const Buffer *block) {
  Signature expected = signature_of_block(block);
  if (exchange->agreement.reported || signatures_equal(parcel->signature, expected)) return;
  Description own = expected.bytes ? datatype_describe(block->type, block->count) : (Description){"nothing"};
  Finding finding = {.fault = exchange->plan->reduces ? FAULT_COLLECTIVE_OPERANDS : FAULT_COLLECTIVE_SIGNATURES,
                     .flags = would_hang(exchange, parcel->signature.bytes, expected.bytes) ? FINDING_ENDS_JOB : 0,
                     .texts = {[1] = own.text, parcel->description.text}};
  agreement_raise(&exchange->agreement, &finding, from,
                  from == world.rank ? 0 : channel_stack_from(from, parcel->stack));
}

static int index_of(const Party *party, const Side *side, int position) {
  if (!side->peers) return position - position_of(party, side, 0);
  int index = 0;
  while (index < side->peer_count && position_of(party, side, index) != position) index++;
  return index;
}

static void receive_parcel(Agreement *agreement, int from, const void *bytes, size_t size) {
  Exchange *exchange = (Exchange *)agreement;
  const Parcel *parcel = bytes;
  const Side *in = &exchange->plan->in;
  int children[2], count = is_relayed(exchange) ? list_children(agreement, children) : 0;
  for (int i = 0; i < count; i++) agreement_send(agreement, children[i], range_at(bytes, size), (Range){0});

  int index = index_of(&agreement->party, in, parcel->sender);
  if (index >= in->peer_count) return;
  Buffer block = block_to_match(exchange->plan, in, index);
  if (agreement->tally.balance) compare(exchange, from, parcel, &block);
  if (!parcel->undefined_size) return;
  if (!exchange->incoming) exchange->incoming = NEW(Undefined, (size_t)in->peer_count);
  void *copy = memcpy(rs_private_alloc(parcel->undefined_size), parcel + 1, parcel->undefined_size);
  exchange->incoming[index] = (Undefined){copy, parcel->undefined_size};
}

// ---- An exchange's life ----

static int distinct_blocks(const Side *side) {
  return side->layout == LAYOUT_ONE ? side->peer_count > 0 : side->peer_count;
}

static void free_undefined(Undefined *list, int count) {
  if (!list) return;
  for (int i = 0; i < count; i++)
    if (list[i].bytes) rs_private_free(list[i].bytes);
  rs_private_free(list);
}

static void destroy_exchange(Agreement *agreement) {
  Exchange *exchange = (Exchange *)agreement;
  free_undefined(exchange->outgoing, distinct_blocks(&exchange->plan->out));
  free_undefined(exchange->incoming, exchange->plan->in.peer_count);
  plan_drop(exchange->plan);
}

Exchange *exchange_new(Call *call, const Party *party, Plan *plan) {
  static const AgreementKind kind = {send_parcels, receive_parcel, destroy_exchange};
  Exchange *exchange = (Exchange *)agreement_new(call, party, &kind, sizeof *exchange);
  exchange->plan = plan_hold(plan);
  if (plan->shape->flow == FLOW_FROM_ROOT) exchange->agreement.informs = plan->out.peer_count > 0;
  if (plan->shape->flow == FLOW_TO_ROOT) exchange->agreement.learns = plan->in.peer_count > 0;
  return exchange;
}

static int root_position(const Call *call, const Party *party) {
  if (!has_arg(call, ARG_root) || !takes_part(call)) return NO_ROOT;
  return is_root(call) ? party->position : party->peers_first + (int)arg(call, ARG_root);
}

static void state_detail(Agreement *agreement, const Call *call, const Plan *plan) {
  if (call->scope->is_inter) return;
  if (plan->shape->in_place == IN_PLACE_EVERYWHERE) {
    agreement->terms.detail = plan->out.in_place;
    agreement->detail_fault = FAULT_COLLECTIVE_IN_PLACE;
    agreement->detail_ends_job = plan->shape->send.layout != LAYOUT_ONE;
  } else if (call->contract->variant == SHAPE_REDUCE_SCATTER) {
    for (size_t i = 0; i < (size_t)call->scope->size; i++)
      agreement->terms.detail = scramble(agreement->terms.detail + (uint64_t)arg_element(call, ARG_recvcounts, i) + 1);
    agreement->detail_name = argument_names[ARG_recvcounts];
    agreement->detail_ends_job = true;
  }
}

// The largest block that passes between this rank and another.
static int64_t largest_block(const Plan *plan, const Party *party, const Side *side) {
  int64_t largest = 0;
  int distinct = side->blocks || side->peers ? side->peer_count : (int)smaller(side->peer_count, 2);
  for (int i = 0; i < distinct; i++) {
    Buffer block = block_to_match(plan, side, i);
    if (position_of(party, side, i) != party->position) largest = larger(largest, buffer_bytes(&block));
  }
  return largest;
}

// Whether the library would probably let this rank finish before the others arrive.
static bool plan_needs_nobody(const Plan *plan, const Party *party) {
  if (plan->shape->flow == FLOW_NONE) return false;
  bool is_first_of_scan = plan->shape->flow >= FLOW_UPWARD && party->position == 0;
  return (is_first_of_scan || !largest_block(plan, party, &plan->in)) &&
         largest_block(plan, party, &plan->out) <= EAGER_BYTES;
}

int64_t plan_largest_block(const Plan *plan, const Party *party) {
  return larger(largest_block(plan, party, &plan->in), largest_block(plan, party, &plan->out));
}

void exchange_state_terms(Exchange *exchange, const Call *call) {
  Agreement *agreement = &exchange->agreement;
  Plan *plan = exchange->plan;
  const Party *party = &agreement->party;
  if (!plan->is_weighed) {
    plan->balance = side_sum(plan, party, &plan->out) - side_sum(plan, party, &plan->in);
    plan->needs_nobody = plan_needs_nobody(plan, party);
    plan->is_weighed = true;
  }
  agreement->terms.op = operator_to_agree_on(call);
  agreement->terms.root = root_position(call, party);
  agreement->tally.balance = plan->balance;
  state_detail(agreement, call, plan);
}

static bool is_plain(const Buffer *span, void *context) {
  (void)context;
  return datatype_is_one_run(span->type, span->count) &&
         rs_is_plain(datatype_span(span->type, span->count, span->address));
}

void exchange_load(Exchange *exchange, Call *call) {
  const Side *out = &exchange->plan->out;
  if (exchange->plan->reduces || rs_settings()->level == LEVEL_CALLS || side_each_span(out, is_plain, NULL)) return;
  for (int i = 0; i < distinct_blocks(out); i++) {
    Buffer block = side_block(out, i);
    Undefined undefined = buffer_bytes(&block) ? undefined_pack(&block, &call->site) : (Undefined){0};
    if (!undefined.size) continue;
    if (!exchange->outgoing) exchange->outgoing = NEW(Undefined, (size_t)distinct_blocks(out));
    exchange->outgoing[i] = undefined;
    exchange->agreement.tally.flags |= TALLY_UNDEFINED;
  }
}

void exchange_deliver(const Exchange *exchange) {
  const Side *in = &exchange->plan->in;
  if (!agreement_is_over(&exchange->agreement) || !exchange->incoming || in->in_place) return;
  for (int i = 0; i < in->peer_count; i++) {
    Buffer block = side_block(in, i);
    if (exchange->incoming[i].size) buffer_received(&block, buffer_bytes(&block), exchange->incoming[i]);
  }
}
