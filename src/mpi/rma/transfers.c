// transfers.c: puts, gets and accumulates, with and without requests.
#include "mpi/buffers/undefined.h"
#include "mpi/requests/request.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/epochs.h"
#include "mpi/rma/operands.h"

// Whichever comes first completes it locally: its request, or a flush.
struct Transfer {
  Request request;
  Window *window; // NULL once it is complete
  Peer *peer;
  Transfer *next, **link;
  Unfinished unfinished;
  unsigned clocks; // of the ledger, for it to read
};

// ---- Requests ----

static void retire(Transfer *transfer, Call *call) {
  ownership_release(&transfer->unfinished.owned, call);
  records_free(&transfer->unfinished.fetches);
  *transfer->link = transfer->next;
  if (transfer->next) transfer->next->link = transfer->link;
  transfer->window = NULL;
}

void transfers_end_fetches(Window *window, Peer *peer) {
  for (Transfer *transfer = peer->transfers; transfer; transfer = transfer->next) {
    end_fetches(window, peer, &transfer->unfinished);
    peer->ledger.unread |= transfer->clocks;
  }
}

void transfers_release(Peer *peer, Call *call) {
  while (peer->transfers) retire(peer->transfers, call);
}

static void complete_locally(Transfer *transfer, Call *call) {
  channel_lock();
  Window *window = transfer->window;
  if (window) {
    Peer *peer = transfer->peer;
    unsigned for_others = peer->ledger.unread;
    end_fetches(window, peer, &transfer->unfinished);
    retire(transfer, call);
    peer->ledger.unread = transfer->clocks;
    ledger_read(window, peer);
    peer->ledger.unread = for_others;
  }
  channel_unlock();
}

static void on_completed(Request *request, Call *call, const MPI_Status *status, bool intact) {
  (void)status, (void)intact;
  complete_locally((Transfer *)request, call);
}

static void on_destroy(Request *request) { complete_locally((Transfer *)request, NULL); }

static Transfer *transfer_new(Call *call) {
  static const RequestKind kind = {.completed = on_completed, .destroy = on_destroy};
  return has_arg(call, ARG_request) ? (Transfer *)request_new(call, &kind, sizeof(Transfer)) : NULL;
}

static void enlist(Transfer *transfer, Window *window, Peer *peer) {
  transfer->window = window;
  transfer->peer = peer;
  transfer->next = peer->transfers;
  transfer->link = &peer->transfers;
  if (transfer->next) transfer->next->link = &transfer->next;
  peer->transfers = transfer;
}

// ---- Epochs ----

// The epoch in which the call reaches its target; EPOCH_NONE after a finding.
static Epoch find_epoch(Call *call, const Window *window, const Peer *peer) {
  Epoch epoch = lock_on(window, peer);
  if (epoch) return epoch;
  if (window->started) epoch = peer->is_accessed ? EPOCH_GROUP : EPOCH_NONE;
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

static void report_broken_promise(Call *call, const Window *window, const Peer *peer) {
  int rank = peer_world_rank(window, peer);
  RAISE(call, PUT_AFTER_NOPUT, .numbers = {rank},
        .related = {{.label = LABEL_POSTED,
                     .stack = peer->forbade_puts,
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

static void record_access(Call *call, const Operands *operands, Records *records, Epoch epoch, Stamp announced) {
  Moment now = moment_now();
  Footprint what = {.stack = call_stack(call),
                    .strand = stamp_strand(now.now),
                    .function = call->contract->id,
                    .agent = operands->is_atomic ? BY_ATOMIC : BY_TRANSFER,
                    .epoch = epoch,
                    .flags = operands->writes ? FOOTPRINT_WRITES : 0,
                    .op = operands->writes ? operands->op : ANY_OP};
  Recorder recorder = {records, {what, {.begin = now, .announced = announced}}, operands->bytes};
  const Buffer *target = &operands->target;
  if (operands->is_atomic)
    datatype_each_element(target->type, target->count, target->address, record_elements, &recorder);
  else datatype_each_run(target->type, target->count, target->address, record_run, &recorder);
  clock_drop(now.known);
}

// A loop that sends one constant again and again owns it once.
static void take_buffers(Call *call, const Operands *operands, Unfinished *unfinished) {
  const Buffer *source = &operands->source, *last = &unfinished->last_source;
  if (source->address != last->address || source->count != last->count || source->type != last->type)
    ownership_take(&unfinished->owned, call, source, ACCESS_READ);
  unfinished->last_source = *source;
  ownership_take(&unfinished->owned, call, &operands->compare, ACCESS_READ);
  ownership_take(&unfinished->owned, call, &operands->result, ACCESS_WRITE);
}

static void begin_access(Call *call, const Operands *operands, Window *window, Peer *peer, Epoch epoch,
                         Transfer *transfer) {
  if (epoch == EPOCH_FENCE && !window->first_in_fence) window->first_in_fence = call_stack(call);
  if (epoch == EPOCH_GROUP && operands->writes && peer->forbade_puts) report_broken_promise(call, window, peer);
  if (transfer) enlist(transfer, window, peer);
  Unfinished *unfinished = transfer ? &transfer->unfinished : &peer->unfinished;
  take_buffers(call, operands, unfinished);
  if (!operands->bytes) return;

  // The owner's earlier accesses come before it, and the later ones do not.
  if (peer->rank == window->rank) {
    exposures_rearm();
    clock_tick();
  }
  bool is_passive = epoch >= EPOCH_UNCHECKED_LOCK;
  Stamp announced =
      is_passive && operands->is_atomic && operands->writes ? ledger_publish(window, peer, CLOCK_OF_ATOMICS) : 0;
  if (is_passive && operands->fetches)
    *(transfer ? &transfer->clocks : &peer->ledger.unread) |= clocks_of_lock(peer) | (unsigned)operands->is_atomic
                                                                                         << CLOCK_OF_ATOMICS;
  record_access(call, operands, operands->fetches ? &unfinished->fetches : &peer->updates, epoch, announced);
}

// ---- The call ----

// The rows check the buffers that have a count of their own.
static void check_elements(Call *call, const Operands *operands) {
  if (call->contract->variant < TRANSFER_FETCH_AND_OP) return;
  if (buffer_check(call, &operands->source, ACCESS_READ) && buffer_check(call, &operands->compare, ACCESS_READ) &&
      buffer_check(call, &operands->result, ACCESS_WRITE) && operands->source.count)
    buffers_check_disjoint(call, &operands->source, &operands->result);
}

static void check_transfer(Call *call, Window *window, Transfer *transfer) {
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
  if (epoch && !call->rejected) begin_access(call, &operands, window, peer, epoch, transfer);
  channel_unlock();
  // Reading the result before it has come is a finding of its own.
  if (!call->rejected && buffer_bytes(&operands.result))
    buffer_received(&operands.result, smaller(operands.bytes, buffer_bytes(&operands.result)), (Undefined){0});
}

int transfer(Call *call) {
  Transfer *transfer = transfer_new(call);
  if (arg(call, ARG_target_rank) != MPI_PROC_NULL) check_transfer(call, window_of(call->scope), transfer);
  int code = call_real(call);
  return transfer ? request_issue(call, &transfer->request, code) : code;
}
