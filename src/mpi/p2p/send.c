// A standard send is the library's own, so that it buffers what it always would. To bring out a deadlock that this
// hides, the call that completes it is then held until the receiver's ack says that a receive has taken it.
#include "mpi/p2p/send.h"
#include "mpi/deadlock/budget.h"
#include "mpi/ordering/file_clock.h"
#include "mpi/p2p/buffered.h"
#include "mpi/p2p/unconfirmed.h"
#include "mpi/transport/connection.h"
#include <stdio.h>
#include <string.h>

static Table expectations;
static uint64_t serials;
static uint64_t *last_tested; // by receiver: the serial of the latest standard send that a test found complete

inline void send_prepare(Send *send, Call *call, SendMode mode) {
  send->mode = mode;
  send->function = call->contract->id;
  send->destination = (int)arg(call, ARG_dest);
  const Communicator *comm = send->destination == MPI_PROC_NULL ? NULL : communicator_of(call->scope);
  int tag = (int)arg(call, has_arg(call, ARG_tag) ? ARG_tag : ARG_sendtag);
  send->envelope = (Envelope){comm ? comm->id : 0, call->scope->rank, tag};
  if (comm) send->ack.receiver = member_at(&comm->peers, send->destination);
}

// ---- Acks ----

static void stop_expecting(Expectation *expectation) {
  if (expectation->awaited) table_remove(&expectations, &expectation->by_serial);
  expectation->awaited = false;
}

void take_ack(int from, const void *bytes, size_t size) {
  const Ack *ack = bytes;
  Expectation *expectation = table_find(&expectations, ack->serial, 0);
  if (!expectation) {
    unconfirmed_settle(from, ack);
    buffered_ack(ack);
    skipped_take_ack(from, ack->serial);
    return;
  }
  stop_expecting(expectation);
  expectation->precondition = skipped_announced(from);
  Send *send = RECORD_OF(expectation, Send, ack);
  size_t clock_size = size - sizeof *ack;
  if (send->mode != SEND_SYNCHRONOUS || !clock_size) return;
  send->receiver_clock = memcpy(rs_private_alloc(clock_size), ack + 1, clock_size);
  send->receiver_clock_size = clock_size;
}

static void defer_deadlock(Request *request, HiddenDeadlock *deadlock) {
  Send *send = (Send *)request;
  if (!send->ack.awaited) {
    hidden_deadlock_raise(deadlock);
    return;
  }
  stop_expecting(&send->ack);
  unconfirmed_keep(deadlock, send->ack.receiver, send->serial);
}

// Sends that follow one that stood in a hidden deadlock would only find the same fault again.
static bool wants_ack(Send *send) {
  bool is_standard = send->mode == SEND_STANDARD, is_synchronous = send->mode == SEND_SYNCHRONOUS;
  send->may_be_held = is_synchronous; // its ack may bring a clock
  if (send->may_be_held) return true;
  if (!is_standard || unconfirmed_depends_on(send->ack.receiver)) return false;
  Tracking tracking = budget_for_send(send->request.started, is_standard);
  send->may_be_held = tracking == TRACK_BY_HOLDING;
  return tracking != TRACK_NOTHING;
}

static Dependency dependency_of(const Send *send, bool added) {
  return (Dependency){.rank = send->ack.receiver,
                      .added = added,
                      .question = question_about(QUESTION_RECEIVED, send->envelope, send->serial),
                      .started = request_start_to_show(&send->request),
                      .if_finished = FAULT_SEND_STRANDED};
}

// ---- Headers ----

void send_announce(Send *send, Call *call, unsigned flags) {
  if (!send->envelope.context) return;
  bool has_data = send->buffer.count > 0, is_message = !(flags & HEADER_PARTITIONED);
  const void *clock = NULL;
  size_t clock_size = is_message ? clock_release(&clock) : 0;
  Undefined undefined = has_data && is_message ? undefined_pack(&send->buffer, &call->site) : (Undefined){0};
  send->serial = ++serials;
  send->retracted = false;
  if (is_message && wants_ack(send)) {
    flags |= HEADER_WANTS_ACK | (send->mode == SEND_SYNCHRONOUS ? HEADER_SYNCHRONOUS : 0);
    send->ack.awaited = true;
    table_add(&expectations, &send->ack.by_serial, send->serial, 0);
  }
  if (send->mode == SEND_BUFFERED && buffered_occupy(dependency_of(send, true), &send->buffer, send->request.scope))
    flags |= HEADER_WANTS_ACK;
  Header header = {.envelope = send->envelope,
                   .serial = send->serial,
                   .signature = has_data ? signature_of(send->buffer.type, send->buffer.count) : (Signature){0},
                   .stack = send->request.started,
                   .function = (uint16_t)send->function,
                   .flags = (uint16_t)(flags | (send->mode == SEND_READY ? HEADER_READY : 0)),
                   .has_clock = clock_size > 0};
  channel_share_stack(send->ack.receiver, header.stack);
  file_clock_announce(send->ack.receiver, send->serial);
  skipped_announce(send->ack.receiver, skipped_precondition());
  if (LIKELY(!clock_size && !undefined.size)) {
    Header *posted = channel_begin_post(send->ack.receiver, TOPIC_HEADER, sizeof header);
    *posted = header;
    channel_end_post(posted);
    return;
  }
  const Range parts[] = {range_at(&header, sizeof header), range_at(&clock_size, clock_size ? sizeof clock_size : 0),
                         range_at(clock, clock_size), range_at(undefined.bytes, undefined.size)};
  channel_post_parts(send->ack.receiver, TOPIC_HEADER, parts, COUNT_OF(parts));
  rs_private_free(undefined.bytes);
}

static void retract(Send *send) {
  send->retracted = true;
  stop_expecting(&send->ack);
  if (send->envelope.context)
    channel_post(send->ack.receiver, TOPIC_RETRACTION, &(Retraction){send->envelope, send->serial}, sizeof(Retraction));
}

// The header goes first, so that it is there when the message is. But a buffered send may fail for lack of space, and
// a correct program may then try again.
static void before_start(Send *send, Call *call) {
  if (send->mode != SEND_BUFFERED) send_announce(send, call, 0);
  else if (send->destination != MPI_PROC_NULL) buffered_check_space(call, &send->buffer, send->request.scope);
}

static void after_start(Request *request, Call *call, int code) {
  Send *send = (Send *)request;
  if (send->mode == SEND_BUFFERED && code == MPI_SUCCESS) send_announce(send, call, 0);
  if (send->mode != SEND_BUFFERED && code != MPI_SUCCESS) retract(send);
}

// ---- As a request ----

static void restart(Request *request, Call *call) {
  Send *send = (Send *)request;
  if (send->buffer.count > 0 && buffer_check(call, &send->buffer, ACCESS_READ))
    ownership_take(&request->owned, call, &send->buffer, ACCESS_READ);
  before_start(send, call);
}

// Without buffering, that test would have failed until the receiver had come to the later message. A program that
// waits for the earlier ones only then is safe, and is here early only because the test could not be held.
static bool precedes_tested(const Send *send) { return last_tested && last_tested[send->ack.receiver] > send->serial; }

static bool is_worth_holding(const Send *send) {
  return send->ack.awaited && send->may_be_held && !precedes_tested(send);
}

static void note_tested(const Send *send) {
  if (!last_tested) last_tested = NEW(uint64_t, world.size);
  if (last_tested[send->ack.receiver] < send->serial) last_tested[send->ack.receiver] = send->serial;
}

static bool holds(Request *request) { return is_worth_holding((Send *)request) && !request->cancelled; }

static Dependency dependency_to_show(const Send *send, bool added) {
  Dependency dependency = dependency_of(send, added);
  snprintf(dependency.what, sizeof dependency.what, "to receive its message with tag %d", send->envelope.tag);
  return dependency;
}

// The wait for it ends, although without buffering no receive would have taken it yet.
static void record_skipped_wait(const Send *send, Call *call) {
  if (send->request.was_optional || send->request.cancelled || precedes_tested(send)) return;
  skipped_record(call, &(SkippedWait){dependency_to_show(send, send->mode == SEND_STANDARD), send->ack.precondition,
                                      send->ack.awaited ? send->serial : 0, .site = send->request.started});
}

static void describe(Request *request, Dependencies *dependencies, bool added) {
  const Send *send = (Send *)request;
  if (!send->envelope.context || send->mode == SEND_BUFFERED || (added && !is_worth_holding(send))) return;
  Dependency dependency = dependency_to_show(send, added);
  dependencies_add(dependencies, &dependency);
}

static void retract_if_cancelled(Send *send) {
  int cancelled = false;
  if (!send->retracted) REAL(MPI_Test_cancelled)(&send->request.status, &cancelled);
  if (cancelled) retract(send);
}

// The header must be gone before a receive is posted that would take it for the message.
static bool cancel(Request *request) {
  if (!request->done) REAL(MPI_Cancel)(&request->handle);
  if (request_poll(request)) retract_if_cancelled((Send *)request);
  return false;
}

static void completed(Request *request, Call *call, const MPI_Status *status __attribute__((unused)),
                      bool intact __attribute__((unused))) {
  Send *send = (Send *)request;
  channel_lock();
  if (request->cancelled) retract_if_cancelled(send);
  else if (request->tested && send->mode == SEND_STANDARD && send->envelope.context) note_tested(send);
  if (UNLIKELY(send->ack.awaited || send->ack.precondition)) record_skipped_wait(send, call);
  send->ack.precondition = 0;
  stop_expecting(&send->ack);
  channel_unlock();
  if (send->mode == SEND_SYNCHRONOUS) file_clock_hear(send->ack.receiver, EVERY_SERIAL);
  if (!send->receiver_clock) return;
  clock_acquire(send->receiver_clock, send->receiver_clock_size);
  rs_private_free(send->receiver_clock);
  send->receiver_clock = NULL;
}

static void destroy(Request *request) {
  Send *send = (Send *)request;
  channel_lock();
  stop_expecting(&send->ack);
  channel_unlock();
  if (send->receiver_clock) rs_private_free(send->receiver_clock);
  if (request->persistent) datatype_drop(send->buffer.type);
}

const RequestKind send_kind = {.may_be_freed = true,
                               .may_be_cancelled = true,
                               .start = restart,
                               .started = after_start,
                               .holds = holds,
                               .describe = describe,
                               .defer = defer_deadlock,
                               .cancel = cancel,
                               .completed = completed,
                               .destroy = destroy};

// ---- The calls ----

inline int send_begin(Send *send, Call *call, const void *data, Word count, MPI_Datatype datatype) {
  static const FunctionId nonblocking[] = {[SEND_STANDARD] = ID_MPI_Isend,
                                           [SEND_SYNCHRONOUS] = ID_MPI_Issend,
                                           [SEND_BUFFERED] = ID_MPI_Ibsend,
                                           [SEND_READY] = ID_MPI_Irsend};
  int (*start)(const void *, ...) = real_like(call, nonblocking[send->mode]);
  before_start(send, call);
  int code = start(data, count, datatype, send->destination, send->envelope.tag, (MPI_Comm)call->scope->value,
                   &send->request.handle);
  after_start(&send->request, call, code);
  send->request.active = code == MPI_SUCCESS;
  return code;
}

int send_finish(Send *send, Call *call) {
  if (!send->request.active) return MPI_SUCCESS;
  int code = REAL(MPI_Wait)(&send->request.handle, MPI_STATUS_IGNORE);
  send->request.active = false;
  completed(&send->request, call, NULL, true);
  return code;
}

static int send_and_wait(Call *call) {
  Send send = {0};
  request_begin(&send.request, call, &send_kind);
  call_copy_buffer(call, ARG_buf, &send.buffer);
  send_prepare(&send, call, call->contract->variant);
  channel_lock();
  int code = send_begin(&send, call, arg_pointer(call, ARG_buf), arg(call, ARG_count),
                        ARG_AS(MPI_Datatype, call, ARG_datatype));
  channel_unlock();
  if (code != MPI_SUCCESS) return code;
  int is_done = false;
  if (!send.ack.awaited) code = REAL(MPI_Test)(&send.request.handle, &is_done, MPI_STATUS_IGNORE);
  if (is_done || code != MPI_SUCCESS) {
    completed(&send.request, call, NULL, true);
  } else {
    requests_await(call, (Request *[]){&send.request}, 1);
    code = send_finish(&send, call);
  }
  if (send.mode == SEND_BUFFERED) buffered_await_space(call);
  return code;
}

int send_message(Call *call) {
  if (!has_arg(call, ARG_request)) return arg(call, ARG_dest) == MPI_PROC_NULL ? call_real(call) : send_and_wait(call);
  Send *send = (Send *)request_new(call, &send_kind, sizeof *send);
  call_copy_buffer(call, ARG_buf, &send->buffer);
  send_prepare(send, call, call->contract->variant);
  if (send->request.persistent) {
    if (send->buffer.type) datatype_hold(send->buffer.type);
    return request_issue(call, &send->request, call_real(call));
  }
  channel_lock();
  before_start(send, call);
  int code = call_real(call);
  after_start(&send->request, call, code);
  channel_unlock();
  if (send->buffer.count > 0) ownership_take(&send->request.owned, call, &send->buffer, ACCESS_READ);
  return request_issue(call, &send->request, code);
}
