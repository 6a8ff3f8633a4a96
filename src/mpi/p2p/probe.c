#include "mpi/p2p/probe.h"
#include "mpi/core/errors.h"
#include "mpi/core/unordered_calls.h"
#include "mpi/deadlock/polling_loop.h"
#include "mpi/p2p/receive.h"
#include "mpi/p2p/wildcards.h"

// It stays after its message has been received, until its handle is used again.
typedef struct {
  Keyed by_handle;
  ArrivedHeader *arrival; // NULL if it came from outside the world
  Handle *comm;           // held; NULL once it has been received
  StackId probed, received;
} Matched;

typedef struct {
  Wait wait;
  PostedReceive posting; // a matched probe takes its message's header, as a receive would
  Envelope wanted;
  const Members *senders;
  MPI_Message *message; // NULL for a plain probe
  MPI_Status *status;
  int found, code;
} Probe;

static Table matched_messages;

static Progress poll_probe(Wait *wait) {
  Probe *probe = (Probe *)wait;
  Envelope envelope = probe->posting.envelope;
  MPI_Comm comm = (MPI_Comm)wait->call->scope->value;
  if (!probe->message) {
    probe->code = REAL(MPI_Iprobe)(envelope.source, envelope.tag, comm, &probe->found, probe->status);
  } else {
    channel_lock();
    probe->code = REAL(MPI_Improbe)(envelope.source, envelope.tag, comm, &probe->found, probe->message, probe->status);
    if (probe->code == MPI_SUCCESS && probe->found && envelope.context) {
      probe->posting.envelope = (Envelope){envelope.context, probe->status->MPI_SOURCE, probe->status->MPI_TAG};
      matching_post(&probe->posting);
    }
    channel_unlock();
  }
  return probe->found || probe->code != MPI_SUCCESS ? PROGRESS_OVER : PROGRESS_BLOCKED;
}

static bool fits(const ArrivedHeader *arrival, const void *context) {
  const Envelope *wanted = context, *envelope = &arrival->header.envelope;
  return envelope->context == wanted->context && (wanted->tag == MPI_ANY_TAG || wanted->tag == envelope->tag) &&
         (wanted->source == MPI_ANY_SOURCE || wanted->source == envelope->source);
}

static void describe_wanted(Envelope wanted, const Members *senders, Dependencies *dependencies) {
  if (wanted.context && matching_is_settled() && !matching_find(fits, &wanted))
    receive_dependency(dependencies, wanted, senders, 0);
}

static void describe_probe(Wait *wait, Dependencies *dependencies) {
  const Probe *probe = (Probe *)wait;
  if (!probe->found) describe_wanted(probe->wanted, probe->senders, dependencies);
}

static void learn_from(const ArrivedHeader *arrival, const Probe *probe, Call *call) {
  if (!arrival) return;
  arrival_acquire_clock(arrival);
  if (LIKELY(!arrival->precondition)) return;
  channel_lock();
  matching_note_match(arrival, probe->wanted, skipped_precondition());
  receive_record_skipped_wait(call, arrival, probe->wanted,
                              &(Request){.started = call_stack(call), .was_optional = has_arg(call, ARG_flag)});
  channel_unlock();
}

static void record_match(Probe *probe, Call *call) {
  receive_await_header(&probe->posting, call);
  learn_from(probe->posting.arrival, probe, call);
  channel_lock();
  uint64_t key = (uint64_t)*probe->message;
  Matched *matched = table_find(&matched_messages, key, 0);
  if (!matched) matched = table_add_new(&matched_messages, sizeof *matched, key, 0);
  *matched = (Matched){matched->by_handle, probe->posting.arrival, handle_hold(call->scope), call_stack(call), 0};
  if (matched->arrival) matching_set_aside(matched->arrival);
  channel_unlock();
}

// Between nodes, the header of a plain probe's message may not have come yet. The receive that follows will see it.
static void end_as_scheduled(Probe *probe, Call *call, bool has_found) {
  ArrivedHeader found = {.size = sizeof(Header)};
  if (has_found) found.header.envelope = (Envelope){0, probe->status->MPI_SOURCE, probe->status->MPI_TAG};
  wildcard_end(call, &probe->posting, probe->posting.arrival ?: has_found ? &found : NULL, true);
}

int probe_for_message(Call *call) {
  if (arg(call, ARG_source) == MPI_PROC_NULL) return call_real(call);
  MPI_Status own_status, *given = arg_pointer(call, ARG_status);
  Probe probe = {.wait = {.call = call, .poll = poll_probe, .describe = describe_probe},
                 .message = has_arg(call, ARG_message) ? arg_pointer(call, ARG_message) : NULL,
                 .status = given == MPI_STATUS_IGNORE ? &own_status : given};
  probe.posting.envelope = receive_envelope(call, &probe.senders);
  if (UNLIKELY(schedule.is_on)) wildcard_begin(call, &probe.posting, probe.senders);
  probe.wanted = probe.posting.envelope;
  if (has_arg(call, ARG_flag)) {
    wait_tested(poll_probe(&probe.wait) == PROGRESS_OVER);
    *ARG_AS(int *, call, ARG_flag) = probe.found;
  } else {
    if (UNLIKELY(threads_overlap) && !probe.message) check_other_probers(call);
    wait_for(&probe.wait);
  }
  bool has_found = probe.code == MPI_SUCCESS && probe.found;
  if (has_found && probe.message) {
    record_match(&probe, call);
  } else if (has_found) {
    channel_serve();
    channel_lock();
    learn_from(
        matching_first((Envelope){probe.posting.envelope.context, probe.status->MPI_SOURCE, probe.status->MPI_TAG}),
        &probe, call);
    channel_unlock();
  }
  if (UNLIKELY(schedule.is_on)) end_as_scheduled(&probe, call, has_found);
  return probe.code;
}

// ---- In a loop that may be endless ----

static const Communicator *probed_communicator(const TestCondition *condition) {
  const Handle *comm = handle_find(HANDLE_COMM, condition->handle);
  return comm->is_freed ? NULL : communicator_of(comm);
}

static bool may_find(Call *call __attribute__((unused)), const TestCondition *condition) {
  int found = true;
  if (probed_communicator(condition))
    REAL(MPI_Iprobe)(condition->source, condition->tag, (MPI_Comm)condition->handle, &found, MPI_STATUS_IGNORE);
  return found;
}

static void describe_condition(Call *call __attribute__((unused)), const TestCondition *condition,
                               Dependencies *dependencies) {
  const Communicator *comm = probed_communicator(condition);
  if (comm) describe_wanted((Envelope){comm->id, condition->source, condition->tag}, &comm->peers, dependencies);
}

bool trace_probe(Call *call) {
  if (call->contract->perform != probe_for_message || !has_arg(call, ARG_flag) || *ARG_AS(int *, call, ARG_flag))
    return false;
  polling_loop_add_condition(&(TestCondition){may_find, describe_condition, call->scope->value,
                                              (int)arg(call, ARG_source), (int)arg(call, ARG_tag)});
  return true;
}

// ---- Receiving ----

// Moves the header to the receive. False if the call was rejected.
static bool claim(Receive *receive, Call *call, MPI_Message message) {
  Matched *matched = table_find(&matched_messages, (uint64_t)message, 0);
  if (!matched) {
    RAISE_RECOVERABLE(call, INVALID_MESSAGE,
                      .texts = {[1] = message == MPI_MESSAGE_NULL ? "MPI_MESSAGE_NULL" : "no message handle"});
  } else if (!matched->comm) {
    call_raise_fatal(call,
                     &(Finding){.fault = FAULT_STALE_MESSAGE,
                                .related = {{LABEL_PROBED, matched->probed}, {LABEL_RECEIVED, matched->received}}});
  } else {
    receive->posting.arrival = matched->arrival;
    if (matched->arrival) {
      matching_take_up(matched->arrival);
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

void report_probed_messages(void) {
  EACH_IN_TABLE(Matched, matched, &matched_messages) {
    if (!matched->comm) continue;
    Finding finding = {.fault = FAULT_MATCHED_NOT_RECEIVED, .stack = matched->probed};
    if (matched->arrival) rs_relate(&finding, arrival_origin(matched->arrival));
    rs_raise(&finding);
  }
  table_free(&matched_messages);
}
