// operations.c: puts, gets and accumulates, with and without requests.
#include "mpi/buffers/undefined.h"
#include "mpi/ordering/flags.h"
#include "mpi/requests/request.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/epochs.h"
#include "mpi/rma/operands.h"
#include "mpi/rma/suspects.h"

// Whichever comes first completes it locally: its request, or a flush.
struct Operation {
  Request request;
  Window *window; // NULL once it is complete
  Peer *peer;
  Link link; // in the peer's
  PendingAtOrigin pending;
};

// ---- Requests ----

static void retire(Operation *operation, Call *call) {
  ownership_release(&operation->pending.owned, call);
  records_free(&operation->pending.fetches);
  list_remove(&operation->peer->operations, &operation->link);
  operation->window = NULL;
}

void operations_end_fetches(Window *window, Peer *peer) {
  for (Link *link = peer->operations.first; link; link = link->later) {
    PendingAtOrigin *pending = &RECORD_OF(link, Operation, link)->pending;
    end_fetches(window, peer, pending);
    peer->pending.clocks |= pending->clocks;
  }
}

void operations_release(Peer *peer, Call *call) {
  while (peer->operations.first) retire(RECORD_OF(peer->operations.first, Operation, link), call);
}

static void complete_locally(Operation *operation, Call *call) {
  channel_lock();
  Window *window = operation->window;
  if (window) {
    end_fetches(window, operation->peer, &operation->pending);
    retire(operation, call);
    target_clocks_acquire(operation->peer, operation->pending.clocks);
  }
  channel_unlock();
}

static void on_completed(Request *request, Call *call, const MPI_Status *status, bool intact) {
  (void)status, (void)intact;
  complete_locally((Operation *)request, call);
}

static void on_destroy(Request *request) { complete_locally((Operation *)request, NULL); }

static Operation *operation_new(Call *call) {
  static const RequestKind kind = {.completed = on_completed, .destroy = on_destroy};
  return has_arg(call, ARG_request) ? (Operation *)request_new(call, &kind, sizeof(Operation)) : NULL;
}

// ---- Epochs ----

// The epoch in which the call reaches its target; EPOCH_NONE after a finding.
static Epoch find_epoch(Call *call, const Window *window, const Peer *peer) {
  Epoch epoch = lock_on(window, peer);
  if (epoch) return epoch;
  if (window->started) epoch = peer->is_accessed ? EPOCH_PSCW : EPOCH_NONE;
  else if (window->fenced && !window->locks) epoch = EPOCH_FENCE;
  if (epoch) return epoch;

  Finding finding = {.fault = FAULT_OUTSIDE_EPOCH, .numbers = {peer->rank}};
  if (window->started) {
    finding.fault = FAULT_TARGET_NOT_IN_GROUP;
    rs_relate(&finding, (Related){.label = LABEL_EPOCH_OPENED, .stack = window->started});
  } else if (window->locks) {
    finding.fault = FAULT_NOT_LOCKED;
  } else if (window->last_fence) {
    rs_relate(&finding, (Related){.label = LABEL_LAST_FENCE, .stack = window->last_fence});
  }
  call_object(call, &finding);
  return EPOCH_NONE;
}

static void report_false_no_put(Call *call, const Window *window, const Peer *peer) {
  int rank = peer_world_rank(window, peer);
  RAISE(call, PUT_AFTER_NOPUT, .numbers = {rank},
        .related = {{.label = LABEL_POSTED,
                     .stack = peer->no_put_post,
                     .remote = rank != world.rank,
                     .rank = rank,
                     .number = rank}});
}

// ---- Records ----

typedef struct {
  Records *records;
  Record record;
  int64_t bytes_left;
} Recorder;

static bool record_run(Range run, void *context) {
  Recorder *recorder = context;
  recorder->record.what.bytes = pattern_of((int64_t)run.start, smaller((int64_t)run.size, recorder->bytes_left));
  records_note(recorder->records, &recorder->record);
  recorder->bytes_left -= (int64_t)run.size;
  return recorder->bytes_left > 0;
}

// Types of one size and kind are the same to the hardware, whatever their names.
static bool record_elements(uintptr_t address, const Datatype *basic, int64_t count, void *context) {
  Footprint *what = &((Recorder *)context)->record.what;
  bool is_integer = basic->basic_class == CLASS_FORTRAN_INTEGER || basic->basic_class == CLASS_ADDRESS;
  what->element_class = is_integer ? CLASS_SIGNED : basic->basic_class;
  what->element_size = (uint8_t)basic->size;
  return record_run((Range){address, (size_t)(count * basic->size)}, context);
}

static void record_access(Call *call, const Operands *operands, Records *records, Epoch epoch, Timestamp published) {
  VectorTime now = thread_time();
  Footprint what = {.stack = call_stack(call),
                    .thread = (ThreadId)now.own.thread,
                    .function = call->contract->id,
                    .accessor = operands->is_atomic ? BY_ATOMIC : BY_PUT_OR_GET,
                    .epoch = epoch,
                    .flags = operands->writes ? FOOTPRINT_WRITES : 0,
                    .op = operands->writes ? operands->op : ANY_OP};
  Recorder recorder = {records, {what, {.begin = now, .published = published}}, operands->bytes};
  const Buffer *target = &operands->target;
  if (operands->is_atomic)
    datatype_each_element(target->type, target->count, target->address, record_elements, &recorder);
  else datatype_each_run(target->type, target->count, target->address, record_run, &recorder);
  vector_clock_drop(now.known);
}

// A loop that sends one constant again and again owns it once.
static void take_buffers(Call *call, const Operands *operands, PendingAtOrigin *pending) {
  const Buffer *source = &operands->source, *last = &pending->last_source;
  if (source->address != last->address || source->count != last->count || source->type != last->type)
    ownership_take(&pending->owned, call, source, ACCESS_READ);
  pending->last_source = *source;
  ownership_take(&pending->owned, call, &operands->compare, ACCESS_READ);
  ownership_take(&pending->owned, call, &operands->result, ACCESS_WRITE);
}

static void begin_access(Call *call, const Operands *operands, Window *window, Peer *peer, Epoch epoch,
                         Operation *operation) {
  if (epoch == EPOCH_FENCE && !window->first_in_fence) window->first_in_fence = call_stack(call);
  if (epoch == EPOCH_PSCW && operands->writes && peer->no_put_post) report_false_no_put(call, window, peer);
  if (operation) {
    operation->window = window;
    operation->peer = peer;
    list_append(&peer->operations, &operation->link);
  }
  PendingAtOrigin *pending = operation ? &operation->pending : &peer->pending;
  take_buffers(call, operands, pending);
  if (!operands->bytes) return;
  if (UNLIKELY(rs_nans_exist)) buffer_nans_lose(&operands->source);
  if (UNLIKELY(rs_nans_unfollowed)) suspects_tell();

  flags_catch_up();
  // This rank's earlier loads and stores come before it, and the later ones do not.
  if (is_addressable(peer)) {
    watch_end_segment();
    thread_tick();
  }
  bool is_passive = epoch >= EPOCH_UNCHECKED_LOCK;
  Timestamp published = {0};
  if (is_passive && operands->is_atomic && operands->writes) published = target_clocks_release(peer, CLOCK_OF_ATOMICS);
  if (is_passive && operands->fetches)
    pending->clocks |= clocks_of_lock(peer) | (unsigned)operands->is_atomic << CLOCK_OF_ATOMICS;
  if (is_passive && operands->fetches && operands->is_atomic && is_shared(window))
    pending->clocks |= 1U << CLOCK_OF_FLAGS;
  window_note_activity(window);
  record_access(call, operands, operands->fetches ? &pending->fetches : &peer->updates, epoch, published);
}

// ---- The call ----

// The rows check the buffers that have a count of their own.
static void check_elements(Call *call, const Operands *operands) {
  if (call->contract->variant < RMA_FETCH_AND_OP) return;
  if (buffer_check(call, &operands->source, ACCESS_READ) && buffer_check(call, &operands->compare, ACCESS_READ) &&
      buffer_check(call, &operands->result, ACCESS_WRITE) && operands->source.count)
    buffers_check_disjoint(call, &operands->source, &operands->result);
}

static void check_operation(Call *call, Window *window, Operation *operation) {
  Operands operands;
  operands_read(call, &operands);
  check_elements(call, &operands);
  if (!call->rejected) operands_check_types(call, &operands);
  if (!call->reported && operands.is_atomic && operator_uses_all(call, &operands.source))
    buffer_check_defined(call, &operands.source);
  if (!call->reported && !call->rejected && operands.compare.count)
    call_check_input(call, ARG_compare_addr,
                     (Range){operands.compare.address, (size_t)buffer_bytes(&operands.compare)});
  if (call->rejected) return;
  channel_lock();
  Peer *peer = window ? window_peer(window, (int)arg(call, ARG_target_rank)) : NULL;
  Epoch epoch = peer ? find_epoch(call, window, peer) : EPOCH_NONE;
  if (peer && !call->rejected) operands_check_bounds(call, &operands, window, peer);
  if (epoch && !call->rejected) begin_access(call, &operands, window, peer, epoch, operation);
  channel_unlock();
  // Reading the result before it has come is a finding of its own.
  if (!call->rejected && buffer_bytes(&operands.result))
    buffer_received(&operands.result, smaller(operands.bytes, buffer_bytes(&operands.result)), (Undefined){0});
}

int start_operation(Call *call) {
  Operation *operation = operation_new(call);
  if (arg(call, ARG_target_rank) != MPI_PROC_NULL) check_operation(call, window_of(call->scope), operation);
  int code = call_real(call);
  return operation ? request_issue(call, &operation->request, code) : code;
}
