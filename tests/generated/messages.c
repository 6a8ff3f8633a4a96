// messages.c: a list of messages between random ranks, each sent and received in a random way.
// Every rank goes through the list in order, so either side of a message may block.
#include "data.h"
#include <sched.h>

typedef enum { STANDARD, SYNCHRONOUS, BUFFERED, READY, MODES } Mode;
typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FREED, FORMS } Form;
typedef enum { RECV, PROBE, IPROBE, MPROBE, IMPROBE, IRECV, RECV_INIT, RECEIVERS } Receiver;

typedef struct {
  int from, to, count;
  int set; // the elements after these are sent unset
  Mode mode;
} Message;

typedef struct {
  const Type *sent, *received;
  Message *messages;
  int count;
  bool late;     // nothing is received until the step is due
  bool burst;    // no send blocks
  bool any_tag;  // the communicator is the step's own
  bool frees;    // requests of sends may be freed
  bool attached; // the process's one buffer for buffered sends is this step's
} Exchange;

static bool buffer_is_attached; // only the main thread makes buffered sends

static const struct {
  int (*blocking)(const void *, int, MPI_Datatype, int, int, MPI_Comm);
  int (*nonblocking)(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
  int (*persistent)(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
} senders[MODES] = {{MPI_Send, MPI_Isend, MPI_Send_init},
                    {MPI_Ssend, MPI_Issend, MPI_Ssend_init},
                    {MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
                    {MPI_Rsend, MPI_Irsend, MPI_Rsend_init}};

static void send_message(Step *step, const Message *message) {
  const Exchange *exchange = step->state;
  MPI_Comm comm = step->comm.handle;
  int to = rank_of(&step->comm, message->to), tag = step_tag(step, TAG_DATA, message->from);
  Buffer buffer = buffer_unset(step, exchange->sent, message->count);
  fill(part_of(buffer, 0, message->set), mix(step->key, message - exchange->messages));
  Mode mode = message->mode == BUFFERED && !exchange->attached ? STANDARD : message->mode;
  bool may_block = mode == BUFFERED || !(exchange->late || exchange->burst || message->from == message->to);
  Form form = between(&step->own, may_block ? BLOCKING : NONBLOCKING, exchange->frees ? FREED : PERSISTENT);
  if (mode == READY) MPI_Recv(NULL, 0, MPI_INT, to, step_tag(step, TAG_CONTROL, message->to), comm, MPI_STATUS_IGNORE);
  if (form == BLOCKING) {
    senders[mode].blocking(DATA(buffer), to, tag, comm);
    return;
  }
  MPI_Request freed, *request = form == FREED ? &freed : pending_request(step);
  (form == PERSISTENT ? senders[mode].persistent : senders[mode].nonblocking)(DATA(buffer), to, tag, comm, request);
  if (form == PERSISTENT) MPI_Start(request);
  if (form == FREED) MPI_Request_free(request);
}

static void probe(Receiver how, int source, int tag, MPI_Comm comm, MPI_Message *matched, MPI_Status *status) {
  if (how == PROBE) MPI_Probe(source, tag, comm, status);
  if (how == MPROBE) MPI_Mprobe(source, tag, comm, matched, status);
  for (int found = how == PROBE || how == MPROBE; !found;) {
    if (how == IPROBE) MPI_Iprobe(source, tag, comm, &found, status);
    else MPI_Improbe(source, tag, comm, &found, matched, status);
    if (!found) sched_yield();
  }
}

// A tag names its sender and messages do not overtake, so with one wildcard the match is still known.
static void receive_message(Step *step, const Message *message) {
  const Exchange *exchange = step->state;
  MPI_Comm comm = step->comm.handle;
  Pending wanted = {.type = exchange->received, .count = message->count};
  int source = wanted.source = rank_of(&step->comm, message->from);
  int tag = wanted.tag = step_tag(step, TAG_DATA, message->from);
  if (one_in(&step->own, 4)) source = MPI_ANY_SOURCE;
  else if (exchange->any_tag && one_in(&step->own, 2)) tag = MPI_ANY_TAG;
  Buffer buffer = buffer_unset(step, wanted.type, message->count + (one_in(&step->own, 4) ? 3 : 0));
  expect(step, part_of(buffer, 0, message->set), (Contents){.key = mix(step->key, message - exchange->messages)});
  Receiver how = between(&step->own, message->mode == READY || one_in(&step->own, 3) ? IRECV : RECV, RECV_INIT);
  MPI_Message matched = MPI_MESSAGE_NULL;
  MPI_Status status;
  if (how >= PROBE && how <= IMPROBE) {
    probe(how, source, tag, comm, &matched, &status);
    check_status(step, &wanted, &status);
  }
  bool is_matched = how == MPROBE || how == IMPROBE;
  if (how < IRECV && (how == RECV || one_in(&step->own, 2))) {
    if (is_matched) MPI_Mrecv(DATA(buffer), &matched, &status);
    else MPI_Recv(DATA(buffer), source, tag, comm, &status);
    check_status(step, &wanted, &status);
    return;
  }
  MPI_Request *request = pending_receive(step, wanted.type, wanted.source, wanted.tag, wanted.count);
  if (is_matched) MPI_Imrecv(DATA(buffer), &matched, request);
  else (how == RECV_INIT ? MPI_Recv_init : MPI_Irecv)(DATA(buffer), source, tag, comm, request);
  if (how == RECV_INIT) MPI_Start(request);
  if (message->mode == READY) MPI_Send(NULL, 0, MPI_INT, wanted.source, step_tag(step, TAG_CONTROL, message->to), comm);
}

static void receive_all(Step *step) {
  const Exchange *exchange = step->state;
  for (const Message *message = exchange->messages; message < exchange->messages + exchange->count; message++)
    if (message->to == step->comm.me) receive_message(step, message);
}

// These reach no other rank: a receive that is cancelled, and messages to and from MPI_PROC_NULL.
static void start_idle_requests(Step *step, const Type *type) {
  MPI_Comm comm = step->comm.handle;
  int tag = step_tag(step, TAG_UNUSED, 0);
  if (one_in(&step->shared, 5)) {
    Buffer untouched = buffer_filled(step, type, 2, step->key);
    expect(step, untouched, (Contents){.key = step->key});
    MPI_Request *request = pending_receive(step, type, 0, 0, 0);
    MPI_Irecv(DATA(untouched), one_in(&step->own, 2) ? MPI_ANY_SOURCE : 0, tag, comm, request);
    MPI_Cancel(request);
    step->pending.items[step->pending.count - 1].cancelled = true;
  }
  if (one_in(&step->shared, 5)) {
    Buffer out = buffer_filled(step, type, 1, step->key), in = buffer_unset(step, type, 1);
    MPI_Status status;
    MPI_Recv(DATA(in), MPI_PROC_NULL, tag, comm, &status);
    check_status(step, &(Pending){.type = type, .source = MPI_PROC_NULL, .tag = MPI_ANY_TAG}, &status);
    MPI_Send(DATA(out), MPI_PROC_NULL, tag, comm);
    MPI_Isend(DATA(out), MPI_PROC_NULL, tag, comm, pending_request(step));
    MPI_Irecv(DATA(in), MPI_PROC_NULL, tag, comm, pending_request(step));
  }
}

static void attach_buffer(Step *step, Exchange *exchange) {
  int size = 0;
  for (const Message *message = exchange->messages; message < exchange->messages + exchange->count; message++) {
    if (message->from != step->comm.me || message->mode != BUFFERED) continue;
    int packed;
    MPI_Pack_size(message->count, exchange->sent->handle, step->comm.handle, &packed);
    size += packed + MPI_BSEND_OVERHEAD + (DEFECT_TIGHT_SEND_BUFFER ? 32 : 0);
  }
  if (!size || step->script->thread || buffer_is_attached) return;
  MPI_Buffer_attach(step_alloc(step, size), size);
  exchange->attached = buffer_is_attached = true;
}

static void finish_exchange(Step *step) {
  const Exchange *exchange = step->state;
  if (exchange->frees) MPI_Barrier(step->comm.handle); // all is received, so the buffers of freed sends may go
  if (!exchange->attached) return;
  void *buffer;
  int size;
  MPI_Buffer_detach(&buffer, &size);
  buffer_is_attached = false;
}

static void draw_messages(Step *step, Exchange *exchange) {
  Random *random = &step->shared;
  int count = draw_size(random, 12000), most = draw_count(step, exchange->sent, count);
  int only_to = one_in(random, 3) ? below(random, step->comm.size) : NOBODY;
  exchange->messages = step_alloc(step, count * sizeof(Message));
  exchange->burst = count > 50 || one_in(random, 4);
  while (exchange->count < count) {
    Message message = {.from = below(random, step->comm.size)};
    message.to = only_to == NOBODY ? below(random, step->comm.size) : only_to;
    if (!connected(&step->comm, message.from, message.to)) continue;
    message.count = one_in(random, 2) ? most : between(random, 0, most);
    message.set = one_in(random, 6) ? between(random, 0, message.count) : message.count;
    bool may_be_ready = !exchange->late && !exchange->burst && message.from != message.to;
    message.mode = one_in(random, 3) ? STANDARD : below(random, may_be_ready ? MODES : READY);
    exchange->messages[exchange->count++] = message;
  }
  describe(step, "%d of up to %d x %s%s%s%s", count, most, exchange->sent->name, exchange->burst ? ", in a burst" : "",
           exchange->late ? ", received late" : "", exchange->frees ? ", freeing requests" : "");
}

void start_messages(Step *step) {
  Exchange *exchange = step->state = step_alloc(step, sizeof *exchange);
  *exchange = (Exchange){.sent = type_draw(step)};
  exchange->received = type_like(step, exchange->sent);
  exchange->late = one_in(&step->shared, 3);
  exchange->frees = one_in(&step->shared, 6) && !(DEFECT_FREED_SEND_OF_ONE && step->comm.size == 1);
  exchange->any_tag = one_in(&step->shared, 6);
  if (step->script->shares_comm) exchange->frees = exchange->any_tag = false;
  if (exchange->any_tag) step_use_private_comm(step);
  draw_messages(step, exchange);
  attach_buffer(step, exchange);
  start_idle_requests(step, exchange->received);
  bool sends_first = exchange->late || exchange->burst;
  for (const Message *message = exchange->messages; message < exchange->messages + exchange->count; message++) {
    if (message->from == step->comm.me) send_message(step, message);
    if (message->to == step->comm.me && !sends_first) receive_message(step, message);
  }
  if (exchange->late) step->resume = receive_all;
  else if (sends_first) receive_all(step);
  step->finish = finish_exchange;
}
