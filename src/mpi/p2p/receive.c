#include "mpi/p2p/receive.h"
#include "mpi/deadlock/budget.h"
#include "mpi/p2p/wildcards.h"
#include "mpi/transport/time.h"
#include <stdio.h>

enum { POLLS_PER_DOUBT = 1024 };
#define TIME_FOR_HEADER (20 * SECOND)

inline Envelope receive_envelope(Call *call, const Members **senders) {
  int source = (int)arg(call, ARG_source), tag = (int)arg(call, has_arg(call, ARG_tag) ? ARG_tag : ARG_recvtag);
  const Communicator *comm = source == MPI_PROC_NULL ? NULL : communicator_of(call->scope);
  *senders = comm ? &comm->peers : NULL;
  return (Envelope){comm ? comm->id : 0, source, tag};
}

inline void receive_prepare(Receive *receive, Call *call, Name buffer) {
  call_copy_buffer(call, buffer, &receive->buffer);
  receive->posting.envelope = receive_envelope(call, &receive->senders);
  receive->posting.paired = receive_judge;
  if (UNLIKELY(schedule.is_on) && !call_is(call, TRAIT_PERSISTENT))
    wildcard_begin(call, &receive->posting, receive->senders);
}

// ---- Signatures ----

static SignatureMatch compare(Signature sent, const Buffer *buffer) {
  if (!sent.bytes) return SIGNATURES_MATCH;
  return buffer_bytes(buffer) ? signature_match(sent, buffer->type, buffer->count) : SIGNATURE_TOO_LONG;
}

__attribute__((noinline)) static void judge_closely(Receive *receive) {
  const PostedReceive *posting = &receive->posting;
  const ArrivedHeader *arrival = posting->arrival;
  const Buffer *buffer = &receive->buffer;
  Signature sent = arrival->header.signature;
  SignatureMatch match = compare(sent, buffer);
  receive->truncated = sent.bytes > buffer_bytes(buffer);
  if (match == SIGNATURES_MATCH) return;
  bool is_wildcard = posting->wildcard || posting->envelope.source == MPI_ANY_SOURCE;
  Description offered = signature_describe(sent);
  Description expected = buffer->type ? datatype_describe(buffer->type, buffer->count) : (Description){"nothing"};
  rs_raise(&(Finding){.fault = match == SIGNATURES_DIFFER ? FAULT_MESSAGE_TYPES_DIFFER : FAULT_MESSAGE_TRUNCATED,
                      .stack = posting->request.started,
                      .numbers = {arrival->sender, sent.bytes, buffer_bytes(buffer), arrival->header.envelope.tag},
                      .texts = {posting->request.made_by, expected.text, offered.text},
                      .related = {arrival_origin(arrival), {.label = is_wildcard ? LABEL_WILDCARD : LABEL_NONE}}});
  if (buffer->type) buffer_excuse_undefined(buffer); // what a message of the wrong type leaves unset is the same fault
}

void receive_judge(PostedReceive *posting) {
  Receive *receive = (Receive *)posting;
  Signature sent = posting->arrival->header.signature;
  const Datatype *basic = receive->buffer.type ? receive->buffer.type->uniform : NULL;
  if (UNLIKELY(!basic || basic->basic_id != sent.basic_id || sent.bytes > buffer_bytes(&receive->buffer)))
    judge_closely(receive);
}

// ---- Waiting ----

typedef struct {
  Wait wait;
  PostedReceive *posting;
  unsigned polls;
  Time since;
} HeaderWait;

// A header may be late on its way between nodes. It is missing only if the library accepted a send that was invalid.
static Progress poll_header(Wait *base) {
  HeaderWait *wait = (HeaderWait *)base;
  channel_lock();
  if (++wait->polls % POLLS_PER_DOUBT == 0) {
    if (!wait->since) wait->since = time_now();
    if (time_now() - wait->since > TIME_FOR_HEADER)
      matching_give_up("a message came without word from its sender's checker; matching stopped there");
  }
  bool resolved = matching_resolve(wait->posting);
  channel_unlock();
  return resolved ? PROGRESS_OVER : PROGRESS_BLOCKED;
}

__attribute__((noinline)) static void await_header(PostedReceive *posting, Call *call) {
  HeaderWait wait = {{.call = call, .poll = poll_header}, .posting = posting};
  if (poll_header(&wait.wait) != PROGRESS_OVER) wait_for(&wait.wait);
}

inline void receive_await_header(PostedReceive *posting, Call *call) {
  if (UNLIKELY(world.concurrent || posting->queue)) await_header(posting, call);
}

// Not asking the library before the header has come gets a truncation reported before any error handler runs.
static Progress foresee(Request *request) {
  Receive *receive = (Receive *)request;
  if (receive->truncated) return PROGRESS_OVER;
  bool asks =
      request->done || matching_may_have_message(&receive->posting) || ++receive->polls_unasked % POLLS_PER_DOUBT == 0;
  return asks ? PROGRESS_HELD : PROGRESS_BLOCKED;
}

static bool is_from_expected_rank(const ArrivedHeader *arrival, const void *context) {
  const Dependency *dependency = context;
  return dependency->any_of ? arrival->header.envelope.context == envelope_in(&dependency->question).context
                            : arrival->sender == dependency->rank;
}

static Related message_that_does_not_fit(const Dependency *dependency) {
  const ArrivedHeader *arrival = matching_find(is_from_expected_rank, dependency);
  if (!arrival) return (Related){0};
  bool same_comm = arrival->header.envelope.context == envelope_in(&dependency->question).context;
  return (Related){same_comm ? LABEL_SENT_WITH_OTHER_TAG : LABEL_SENT_ON_OTHER_COMM, arrival_stack(arrival), true,
                   arrival->sender, .number = arrival->header.envelope.tag};
}

static void say_what(Dependency *dependency, int tag) {
  snprintf(dependency->what, sizeof dependency->what, "to send a message");
  if (tag != MPI_ANY_TAG) snprintf(dependency->what, sizeof dependency->what, "to send a message with tag %d", tag);
}

void receive_record_skipped_wait(Call *call, const ArrivedHeader *arrival, Envelope wanted, const Request *request) {
  channel_lock();
  if (request->was_optional) skipped_note_choice(arrival->sender, arrival->precondition);
  if (!skipped_holds(arrival->sender, arrival->precondition) && budget_may_skip(request->started, 1)) {
    SkippedWait wait = {{.rank = arrival->sender, .started = request_start_to_show(request)},
                        arrival->precondition,
                        .site = request->started,
                        .is_wildcard = wanted.source == MPI_ANY_SOURCE};
    say_what(&wait.dependency, arrival->header.envelope.tag);
    skipped_record(call, &wait);
  }
  channel_unlock();
}

void receive_dependency(Dependencies *dependencies, Envelope envelope, const Members *senders, StackId started) {
  bool from_any = envelope.source == MPI_ANY_SOURCE;
  Dependency dependency = {.rank = member_at(senders, from_any ? 0 : envelope.source),
                           .any_of = from_any && senders->count > 1 ? senders : NULL,
                           .question = question_about(QUESTION_NONE, envelope, 0),
                           .started = started,
                           .clue = message_that_does_not_fit};
  say_what(&dependency, envelope.tag);
  dependencies_add(dependencies, &dependency);
}

static void describe(Request *request, Dependencies *dependencies, bool added __attribute__((unused))) {
  const Receive *receive = (Receive *)request;
  if (matching_is_settled() && receive->posting.queue && !request->cancelled && !request_poll(request))
    receive_dependency(dependencies, receive->posting.envelope, receive->senders, request_start_to_show(request));
}

// ---- Arrival ----

__attribute__((noinline)) static int64_t bytes_in_status(const Request *request) {
  int cancelled = false;
  MPI_Count bytes = 0;
  if (request->cancelled) REAL(MPI_Test_cancelled)(&request->status, &cancelled);
  if (!cancelled) REAL(MPI_Get_elements_x)(&request->status, MPI_BYTE, &bytes);
  return bytes;
}

static void completed(Request *request, Call *call, const MPI_Status *status __attribute__((unused)), bool intact) {
  Receive *receive = (Receive *)request;
  receive_await_header(&receive->posting, call);
  ArrivedHeader *arrival = receive->posting.arrival;
  Undefined undefined = {0};
  if (arrival) {
    arrival_acquire_clock(arrival);
    if (UNLIKELY(arrival->precondition)) receive_record_skipped_wait(call, arrival, receive->posting.envelope, request);
    if (!receive->truncated) undefined = arrival_undefined(arrival);
  }
  if (UNLIKELY(schedule.is_on)) wildcard_end(call, &receive->posting, arrival, call != NULL);
  int64_t room = intact ? buffer_bytes(&receive->buffer) : 0;
  int64_t bytes = !room ? 0 : smaller(room, arrival ? arrival->header.signature.bytes : bytes_in_status(request));
  buffer_received(&receive->buffer, bytes, undefined);
  call->reported |= receive->truncated;
  receive->truncated = false;
  receive->posting.arrival = NULL;
  arrival_free(arrival);
}

// ---- As a request ----

void receive_post(Receive *receive) {
  if (receive->posting.envelope.context) matching_post(&receive->posting);
}

static void restart(Request *request, Call *call) {
  Receive *receive = (Receive *)request;
  if (receive->buffer.count > 0 && buffer_check(call, &receive->buffer, ACCESS_WRITE))
    ownership_take(&request->owned, call, &receive->buffer, ACCESS_WRITE);
  if (UNLIKELY(receive->kept)) wildcard_restart(call, &receive->posting, receive->senders, receive->kept);
}

static void restarted(Request *request, Call *call, int code) {
  Receive *receive = (Receive *)request;
  if (code == MPI_SUCCESS) receive_post(receive);
  else if (receive->posting.wildcard) wildcard_end(call, &receive->posting, NULL, false);
}

// A receive that has its header is sure to get the message, which might otherwise lose the race against the cancel.
static bool cancel(Request *request) {
  if (((Receive *)request)->posting.arrival) return false;
  skipped_forget();
  return true;
}

// The program may learn in some other way that the message has come, so it counts as there from now on.
static bool abandon(Request *request) {
  const Receive *receive = (Receive *)request;
  if (receive->buffer.count > 0) buffer_mark_defined(&receive->buffer);
  return true;
}

static void destroy(Request *request) {
  Receive *receive = (Receive *)request;
  channel_lock();
  matching_withdraw(&receive->posting);
  if (UNLIKELY(receive->posting.wildcard)) wildcard_end(NULL, &receive->posting, NULL, false);
  channel_unlock();
  if (UNLIKELY(receive->kept)) wildcard_free(receive->kept);
  arrival_free(receive->posting.arrival);
  datatype_drop(receive->buffer.type);
}

const RequestKind receive_kind = {.may_be_freed = true,
                                  .may_be_cancelled = true,
                                  .start = restart,
                                  .started = restarted,
                                  .foresee = foresee,
                                  .describe = describe,
                                  .cancel = cancel,
                                  .abandon = abandon,
                                  .completed = completed,
                                  .destroy = destroy};

// ---- The calls ----

int receive_begin(Receive *receive, Call *call, Name buffer, Name count, Name datatype, MPI_Request *handle) {
  Envelope envelope = receive->posting.envelope;
  int code = REAL_LIKE(call, MPI_Irecv)(arg_pointer(call, buffer), arg(call, count), arg(call, datatype),
                                        envelope.source, envelope.tag, call->scope->value, handle);
  receive->posting.request.active = code == MPI_SUCCESS;
  if (code != MPI_SUCCESS && receive->posting.wildcard) wildcard_end(call, &receive->posting, NULL, false);
  if (code != MPI_SUCCESS) return code;
  receive->posting.request.handle = *handle;
  receive_post(receive);
  return code;
}

// The error belongs to the receive's communicator, while some libraries give a request's error to the world's handler.
static int finish_truncated(MPI_Comm comm, MPI_Request *handle, MPI_Status *status) {
  int has_world;
  REAL(MPI_Initialized)(&has_world);
  MPI_Comm muted[] = {comm, MPI_COMM_WORLD};
  MPI_Errhandler handlers[COUNT_OF(muted)];
  size_t count = has_world && comm != MPI_COMM_WORLD ? 2 : 1;
  for (size_t i = 0; i < count; i++) {
    REAL(MPI_Comm_get_errhandler)(muted[i], &handlers[i]);
    REAL(MPI_Comm_set_errhandler)(muted[i], MPI_ERRORS_RETURN);
  }
  int code = REAL(MPI_Wait)(handle, status);
  for (size_t i = 0; i < count; i++) {
    REAL(MPI_Comm_set_errhandler)(muted[i], handlers[i]);
    REAL(MPI_Errhandler_free)(&handlers[i]);
  }
  if (code != MPI_SUCCESS) REAL(MPI_Comm_call_errhandler)(comm, code);
  return code;
}

int receive_finish(Receive *receive, Call *call) {
  Request *request = &receive->posting.request;
  MPI_Comm comm = (MPI_Comm)call->scope->value;
  MPI_Status *status = arg_pointer(call, ARG_status);
  receive_await_header(&receive->posting, call);
  int code =
      receive->truncated ? finish_truncated(comm, &request->handle, status) : REAL(MPI_Wait)(&request->handle, status);
  completed(request, call, NULL, true);
  return code;
}

__attribute__((noinline)) static int receive_and_wait(Call *call) {
  Receive receive = {0};
  Request *request = &receive.posting.request;
  request_begin(request, call, &receive_kind);
  receive_prepare(&receive, call, ARG_buf);
  channel_serve_briefly(true);
  channel_lock();
  int code = receive_begin(&receive, call, ARG_buf, ARG_count, ARG_datatype, &request->handle);
  channel_unlock();
  if (code != MPI_SUCCESS) return code;
  requests_await(call, &request, 1);
  return receive_finish(&receive, call);
}

static int make_persistent(Receive *receive, Call *call) {
  int code = call_real(call);
  Envelope envelope = receive->posting.envelope;
  if (schedule.is_on && code == MPI_SUCCESS && envelope.source == MPI_ANY_SOURCE && envelope.context)
    receive->kept = wildcard_keep(call);
  return request_issue(call, &receive->posting.request, code);
}

int receive_message(Call *call) {
  if (!has_arg(call, ARG_request))
    return arg(call, ARG_source) == MPI_PROC_NULL ? call_real(call) : receive_and_wait(call);
  Receive *receive = (Receive *)request_new(call, &receive_kind, sizeof *receive);
  Request *request = &receive->posting.request;
  receive_prepare(receive, call, ARG_buf);
  if (receive->buffer.type) datatype_hold(receive->buffer.type);
  if (request->persistent) return make_persistent(receive, call);
  if (receive->buffer.count > 0) ownership_take(&request->owned, call, &receive->buffer, ACCESS_WRITE);
  channel_serve_briefly(true);
  channel_lock();
  int code = request_issue(call, request, call_real(call));
  if (code == MPI_SUCCESS) receive_post(receive);
  channel_unlock();
  return code;
}
