#include "mpi/messages/probe.h"
#include "mpi/core/errors.h"
#include "mpi/messages/receive.h"
#include "mpi/ordering/clock.h"

enum { PROBE_ORDER = 17 };

// It stays after its message has been received, until the library reuses the handle.
typedef struct {
  Keyed by_handle;
  Envelope *envelope; // NULL if it came from outside the world
  Handle *comm;       // held; NULL once it has been received
  StackId probed, received;
} Matched;

typedef struct {
  Wait wait;
  Posting posting; // a matched probe takes its message's envelope, as a receive would
  const Members *senders;
  MPI_Message *message; // NULL for a plain probe
  MPI_Status *status;
  int found, code;
} Probe;

static Table matched_messages;

static Progress poll_probe(Wait *wait) {
  Probe *probe = (Probe *)wait;
  Address address = probe->posting.address;
  MPI_Comm comm = (MPI_Comm)wait->call->scope->value;
  if (!probe->message) {
    probe->code = REAL(MPI_Iprobe)(address.source, address.tag, comm, &probe->found, probe->status);
  } else {
    channel_lock();
    probe->code = REAL(MPI_Improbe)(address.source, address.tag, comm, &probe->found, probe->message, probe->status);
    if (probe->code == MPI_SUCCESS && probe->found && address.context) {
      probe->posting.address = (Address){address.context, probe->status->MPI_SOURCE, probe->status->MPI_TAG};
      matching_post(&probe->posting);
    }
    channel_unlock();
  }
  return probe->found || probe->code != MPI_SUCCESS ? PROGRESS_OVER : PROGRESS_BLOCKED;
}

static bool fits(const Envelope *envelope, const void *context) {
  const Address *wanted = context, *address = &envelope->heading.address;
  return address->context == wanted->context && (wanted->tag == MPI_ANY_TAG || wanted->tag == address->tag) &&
         (wanted->source == MPI_ANY_SOURCE || wanted->source == address->source);
}

static void describe_probe(Wait *wait, Needs *needs) {
  const Probe *probe = (Probe *)wait;
  const Address *address = &probe->posting.address;
  if (address->context && !probe->found && matching_is_settled() && !matching_find(fits, address))
    receive_need(needs, *address, probe->senders, 0);
}

static void learn_from(const Envelope *envelope) {
  if (envelope) clock_acquire(envelope->tail, envelope->heading.clock_size);
}

static void record_match(Probe *probe, Call *call) {
  receive_await_envelope(&probe->posting, call);
  learn_from(probe->posting.envelope);
  channel_lock();
  uint64_t key = (uint64_t)*probe->message;
  Matched *matched = table_find(&matched_messages, key, 0);
  if (!matched) matched = table_add_new(&matched_messages, sizeof *matched, key, 0);
  *matched = (Matched){matched->by_handle, probe->posting.envelope, handle_hold(call->scope), call_stack(call), 0};
  if (matched->envelope) matching_set_aside(matched->envelope);
  channel_unlock();
}

int probe_for_message(Call *call) {
  if (arg(call, ARG_source) == MPI_PROC_NULL) return call_real(call);
  MPI_Status own_status, *given = arg_pointer(call, ARG_status);
  Probe probe = {.wait = {.call = call, .poll = poll_probe, .describe = describe_probe},
                 .message = has_arg(call, ARG_message) ? arg_pointer(call, ARG_message) : NULL,
                 .status = given == MPI_STATUS_IGNORE ? &own_status : given};
  probe.posting.address = receive_address(call, &probe.senders);
  if (has_arg(call, ARG_flag)) {
    wait_tested(poll_probe(&probe.wait) == PROGRESS_OVER);
    *ARG_AS(int *, call, ARG_flag) = probe.found;
  } else {
    wait_for(&probe.wait);
  }
  if (probe.code != MPI_SUCCESS || !probe.found) return probe.code;
  if (probe.message) {
    record_match(&probe, call);
  } else {
    channel_serve();
    channel_lock();
    learn_from(
        matching_first((Address){probe.posting.address.context, probe.status->MPI_SOURCE, probe.status->MPI_TAG}));
    channel_unlock();
  }
  return MPI_SUCCESS;
}

// ---- Receiving ----

// Moves the envelope to the receive. False if the call was rejected.
static bool claim(Receive *receive, Call *call, MPI_Message message) {
  Matched *matched = table_find(&matched_messages, (uint64_t)message, 0);
  if (!matched) {
    REJECT(call, INVALID_MESSAGE,
           .texts = {[1] = message == MPI_MESSAGE_NULL ? "MPI_MESSAGE_NULL" : "no message handle"});
  } else if (!matched->comm) {
    call_condemn(call, &(Finding){.fault = FAULT_STALE_MESSAGE,
                                  .related = {{LABEL_PROBED, matched->probed}, {LABEL_RECEIVED, matched->received}}});
  } else {
    receive->posting.envelope = matched->envelope;
    if (matched->envelope) {
      matching_take_up(matched->envelope);
      receive_judge(&receive->posting);
    }
    handle_drop(matched->comm);
    *matched = (Matched){matched->by_handle, .probed = matched->probed, .received = call_stack(call)};
  }
  return !call->rejected;
}

int receive_matched_message(Call *call) {
  MPI_Message message = *ARG_AS(MPI_Message *, call, ARG_message);
  bool blocks = !has_arg(call, ARG_request);
  Receive on_stack = {0}, *receive = blocks ? &on_stack : (Receive *)request_new(call, &receive_kind, sizeof *receive);
  Request *request = &receive->posting.request;
  if (blocks) request_begin(request, call, &receive_kind);
  if (message != MPI_MESSAGE_NO_PROC) {
    receive->buffer = call_buffer(call, ARG_buf);
    channel_lock();
    if (!claim(receive, call, message)) receive->buffer.count = 0;
    channel_unlock();
  }
  if (!blocks) {
    if (receive->buffer.type) datatype_hold(receive->buffer.type);
    if (receive->buffer.count > 0) ownership_take(&request->owned, call, &receive->buffer, ACCESS_WRITE);
    return request_issue(call, request, call_real(call));
  }
  MPI_Status *status = arg_pointer(call, ARG_status);
  if (status == MPI_STATUS_IGNORE) set_arg(call, ARG_status, (Word)(status = &request->status));
  int code = call_real(call);
  request->status = *status;
  receive_kind.completed(request, call, status, true);
  return code;
}

static void report_unreceived(Call *call __attribute__((unused))) {
  EACH_IN_TABLE(Matched, matched, &matched_messages) {
    if (!matched->comm) continue;
    Finding finding = {.fault = FAULT_MATCHED_NOT_RECEIVED, .stack = matched->probed};
    if (matched->envelope) rs_relate(&finding, envelope_origin(matched->envelope));
    rs_raise(&finding);
  }
  table_free(&matched_messages);
}

OBSERVER(probes, .order = PROBE_ORDER, .finishing = report_unreceived);
