// A send-receive is carried out as a receive and a send of their own, since the library's combined request would not
// say which message a wildcard took. The program's handle, if it gets one, is that of the receive.
#include "mpi/p2p/sendrecv.h"
#include "mpi/p2p/receive.h"
#include "mpi/p2p/send.h"
#include <string.h>

enum { CHUNK_BYTES = 1 << 30 };

typedef struct {
  Receive receive;
  Send send;
  char *copy; // of the data that the received message replaces
} Sendrecv;

static bool replaces(const Call *call) { return has_arg(call, ARG_buf); }

static bool append_run(Range run, void *context) {
  char **end = context;
  *end = mempcpy(*end, (const void *)run.start, run.size);
  return true;
}

// Sends the data as MPI_PACKED, which any receive may take, in a type that an int can count.
static int send_copy(Sendrecv *sendrecv, Call *call) {
  const Buffer *buffer = &sendrecv->send.buffer;
  int64_t bytes = buffer_bytes(buffer);
  char *end = sendrecv->copy = rs_private_alloc((size_t)bytes);
  datatype_each_run(buffer->type, buffer->count, buffer->address, append_run, &end);
  if (bytes <= CHUNK_BYTES) return send_begin(&sendrecv->send, call, sendrecv->copy, bytes, MPI_PACKED);
  int lengths[] = {(int)(bytes / CHUNK_BYTES), (int)(bytes % CHUNK_BYTES)};
  MPI_Aint offsets[] = {0, bytes - lengths[1]};
  MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_PACKED}, whole;
  REAL(MPI_Type_contiguous)(CHUNK_BYTES, MPI_PACKED, &parts[0]);
  REAL(MPI_Type_create_struct)(COUNT_OF(parts), lengths, offsets, parts, &whole);
  REAL(MPI_Type_commit)(&whole);
  int code = send_begin(&sendrecv->send, call, sendrecv->copy, 1, whole);
  REAL(MPI_Type_free)(&whole);
  REAL(MPI_Type_free)(&parts[0]);
  return code;
}

// The send begins first only where the receive would overwrite its data.
static int begin(Sendrecv *sendrecv, Call *call, MPI_Request *handle) {
  Send *send = &sendrecv->send;
  if (!replaces(call)) {
    int code = receive_begin(&sendrecv->receive, call, ARG_recvbuf, ARG_recvcount, ARG_recvtype, handle);
    if (code != MPI_SUCCESS) return code;
    return send_begin(send, call, arg_pointer(call, ARG_sendbuf), arg(call, ARG_sendcount),
                      ARG_AS(MPI_Datatype, call, ARG_sendtype));
  }
  bool needs_copy = sendrecv->receive.buffer.count > 0 && send->destination != MPI_PROC_NULL;
  int code = needs_copy ? send_copy(sendrecv, call)
                        : send_begin(send, call, arg_pointer(call, ARG_buf), arg(call, ARG_count),
                                     ARG_AS(MPI_Datatype, call, ARG_datatype));
  return code != MPI_SUCCESS ? code : receive_begin(&sendrecv->receive, call, ARG_buf, ARG_count, ARG_datatype, handle);
}

static void prepare(Sendrecv *sendrecv, Call *call) {
  request_begin(&sendrecv->send.request, call, &send_kind);
  sendrecv->send.buffer = call_buffer(call, replaces(call) ? ARG_buf : ARG_sendbuf);
  send_prepare(&sendrecv->send, call, SEND_STANDARD);
  receive_prepare(&sendrecv->receive, call, replaces(call) ? ARG_buf : ARG_recvbuf);
  if (arg(call, ARG_source) == MPI_PROC_NULL) sendrecv->receive.buffer.count = 0;
}

// One half has begun and the library refused the other.
static void give_up(Sendrecv *sendrecv) {
  Request *halves[] = {&sendrecv->receive.posting.request, &sendrecv->send.request};
  matching_withdraw(&sendrecv->receive.posting);
  send_kind.destroy(halves[1]);
  for (size_t i = 0; i < COUNT_OF(halves); i++) {
    if (halves[i]->handle == MPI_REQUEST_NULL) continue;
    matching_give_up("half of a combined send and receive failed; matching stopped there");
    REAL(MPI_Cancel)(&halves[i]->handle);
    REAL(MPI_Request_free)(&halves[i]->handle);
  }
  sendrecv->copy = NULL; // the library may still read it
}

static int begin_or_give_up(Sendrecv *sendrecv, Call *call, MPI_Request *handle) {
  int code = begin(sendrecv, call, handle);
  if (code != MPI_SUCCESS) give_up(sendrecv);
  return code;
}

static int sendrecv_and_wait(Call *call) {
  Sendrecv sendrecv = {0};
  Request *halves[] = {&sendrecv.receive.posting.request, &sendrecv.send.request};
  request_begin(halves[0], call, &receive_kind);
  prepare(&sendrecv, call);
  channel_serve_briefly(true);
  channel_lock();
  int code = begin_or_give_up(&sendrecv, call, &halves[0]->handle);
  channel_unlock();
  if (code != MPI_SUCCESS) return code;
  requests_await(call, halves, COUNT_OF(halves));
  int send_code = send_finish(&sendrecv.send, call);
  rs_private_free(sendrecv.copy);
  code = receive_finish(&sendrecv.receive, call);
  // MPICH fills in the status of a receive from MPI_PROC_NULL only in a blocking call.
  if (arg(call, ARG_source) == MPI_PROC_NULL)
    REAL(MPI_Recv)(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, (MPI_Comm)call->scope->value, arg_pointer(call, ARG_status));
  return code != MPI_SUCCESS ? code : send_code;
}

// ---- As a request ----

static Request *send_of(Request *request) { return &((Sendrecv *)request)->send.request; }

static Progress foresee(Request *request) {
  return request_poll(send_of(request)) ? receive_kind.foresee(request) : PROGRESS_BLOCKED;
}

static bool holds(Request *request) { return send_kind.holds(send_of(request)); }
static void defer(Request *request, HiddenDeadlock *deadlock) { send_kind.defer(send_of(request), deadlock); }

static void describe(Request *request, Dependencies *dependencies, bool added) {
  if (!added) receive_kind.describe(request, dependencies, false);
  if (added || !send_of(request)->done) send_kind.describe(send_of(request), dependencies, added);
}

static bool abandon(Request *request) { return receive_kind.abandon(request); }

static void completed(Request *request, Call *call, const MPI_Status *status, bool intact) {
  send_of(request)->was_optional = request->was_optional;
  send_finish(&((Sendrecv *)request)->send, call);
  receive_kind.completed(request, call, status, intact);
}

static void destroy(Request *request) {
  rs_private_free(((Sendrecv *)request)->copy);
  send_kind.destroy(send_of(request));
  receive_kind.destroy(request);
}

static const RequestKind sendrecv_kind = {.may_be_freed = true,
                                          .foresee = foresee,
                                          .holds = holds,
                                          .describe = describe,
                                          .defer = defer,
                                          .abandon = abandon,
                                          .completed = completed,
                                          .destroy = destroy};

int send_and_receive(Call *call) {
  if (!has_arg(call, ARG_request)) return sendrecv_and_wait(call);
  Sendrecv *sendrecv = (Sendrecv *)request_new(call, &sendrecv_kind, sizeof *sendrecv);
  Request *request = &sendrecv->receive.posting.request;
  const Buffer *sent = &sendrecv->send.buffer, *received = &sendrecv->receive.buffer;
  prepare(sendrecv, call);
  datatype_hold(received->type);
  channel_serve_briefly(true);
  channel_lock();
  int code = begin_or_give_up(sendrecv, call, arg_pointer(call, ARG_request));
  if (received->count > 0) ownership_take(&request->owned, call, received, ACCESS_WRITE);
  if (sent->count > 0 && !(replaces(call) && received->count > 0))
    ownership_take(&request->owned, call, sent, ACCESS_READ);
  code = request_issue(call, request, code);
  channel_unlock();
  return code;
}
