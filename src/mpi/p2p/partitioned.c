// The two sides are matched once, when they are made. A send owns each partition from its MPI_Pready on; a receive
// owns all from the start, and gives one back when MPI_Parrived says that it is there.
#include "mpi/p2p/partitioned.h"

#if LIBRARY_HAS_SESSIONS // the two came together
#include "mpi/buffers/nans.h"
#include "mpi/p2p/receive.h"
#include "mpi/p2p/send.h"
#include "mpi/requests/registry.h"
#include "mpi/transport/packet.h"
#include <stdio.h>
#include <string.h>

static const uint64_t OWN_CONTEXT = 1; // flips a bit of the id, since they match no other kind of message

typedef struct {
  Owned *owned;
  StackId passed; // the MPI_Pready or MPI_Parrived of this round
} Partition;

typedef struct {
  Receive receive; // of a send, only the request and the buffer
  bool sends;
  int count, passed;
  Partition *partitions;
  int peer;        // a world rank
  uint64_t serial; // of the sender's header; 0 until that is known
  uint64_t rounds; // how often it has been started
} Partitioned;

// ---- How far each side has come ----

// It outlives the request, since the other side may wait for one more round. One that is displaced proves nothing.
typedef struct {
  int peer;
  bool sends;
  uint64_t serial, rounds; // for a send, those with all partitions ready
} Reach;

static Reach *reach_of(int peer, bool sends, uint64_t serial) {
  static Reach reaches[1024];
  return &reaches[hash_words((uint64_t)peer << 1 | sends, serial) % COUNT_OF(reaches)];
}

static void note_reach(const Partitioned *whole) {
  uint64_t rounds = whole->rounds - (whole->sends && whole->rounds && whole->passed < whole->count);
  if (whole->serial)
    *reach_of(whole->peer, whole->sends, whole->serial) = (Reach){whole->peer, whole->sends, whole->serial, rounds};
}

static bool is_arrival_of(const ArrivedHeader *arrival, const void *context) {
  const Reach *reach = context;
  return arrival->sender == reach->peer && arrival->header.serial == reach->serial;
}

bool has_reached_round(int from, const Question *question) {
  Reach asked = {from, question->words[0], serial_in(question), question->words[1]};
  if (!asked.sends && matching_is_settled() && matching_find(is_arrival_of, &asked)) return false; // no receive yet
  const Reach *own = reach_of(from, asked.sends, asked.serial);
  return own->peer != from || own->sends != asked.sends || own->serial != asked.serial || own->rounds >= asked.rounds;
}

// ---- Buffers ----

static Buffer slice(const Partitioned *whole, int partition) {
  int64_t elements = whole->receive.buffer.count / whole->count;
  return buffer_slice(&whole->receive.buffer, partition * elements, elements);
}

// The two sides may cut the data differently. The NaNs of one of the sender's partitions follow this.
typedef struct {
  uint64_t serial, round;
  int64_t partition, partitions, bytes; // of each
} PartitionNans;

typedef struct {
  Keyed by_transfer_and_round;
  int64_t partitions, bytes;
  Range packed[];
} RoundNans;
static Table round_nans;

static uint64_t transfer_key(int sender, uint64_t serial) { return serial * MAX_RANKS + (uint64_t)sender; }

static void post_nans(const Partitioned *whole, int partition) {
  Buffer part = slice(whole, partition);
  Range nans = whole->serial && whole->partitions[partition].owned ? buffer_nans_pack(&part) : (Range){0};
  if (!nans.size) return;
  PartitionNans head = {whole->serial, whole->rounds, partition, whole->count, buffer_bytes(&part)};
  channel_post_parts(whole->peer, TOPIC_PARTITION_NANS, (Range[]){range_at(&head, sizeof head), nans}, 2);
  rs_private_free((void *)nans.start);
}

void take_partition_nans(int from, const void *bytes, size_t size) {
  const PartitionNans *head = bytes;
  uint64_t key = transfer_key(from, head->serial);
  RoundNans *nans = table_find(&round_nans, key, head->round);
  if (!nans)
    nans = table_add_new(&round_nans, sizeof *nans + (size_t)head->partitions * sizeof(Range), key, head->round);
  nans->partitions = head->partitions, nans->bytes = head->bytes;
  size -= sizeof *head;
  nans->packed[head->partition] = range_at(memcpy(rs_private_alloc(size), head + 1, size), size);
}

static RoundNans *nans_of(const Partitioned *whole) {
  return table_find(&round_nans, transfer_key(whole->peer, whole->serial), whole->rounds);
}

static void tag_nans(const Partitioned *whole, int partition) {
  const RoundNans *nans = nans_of(whole);
  Buffer part = slice(whole, partition);
  int64_t bytes = buffer_bytes(&part), first = partition * bytes;
  for (int64_t i = nans ? first / nans->bytes : 0; nans && i < nans->partitions && i * nans->bytes < first + bytes; i++)
    if (nans->packed[i].size) buffer_nans_unpack(&part, first - i * nans->bytes, bytes, nans->packed[i]);
}

static void forget_nans(const Partitioned *whole) {
  RoundNans *nans = nans_of(whole);
  if (!nans) return;
  for (int64_t i = 0; i < nans->partitions; i++) rs_private_free((void *)nans->packed[i].start);
  table_remove(&round_nans, &nans->by_transfer_and_round);
  rs_private_free(nans);
}

static void own(Partitioned *whole, Call *call, int partition) {
  Buffer part = slice(whole, partition);
  Access access = whole->sends ? ACCESS_READ : ACCESS_WRITE;
  if (part.count > 0 && buffer_check(call, &part, access))
    ownership_take(&whole->partitions[partition].owned, call, &part, access);
}

static void give_back(Partitioned *whole, Call *call, int partition) {
  Owned **owned = &whole->partitions[partition].owned;
  Buffer part = slice(whole, partition);
  if (!*owned || !ownership_release(owned, call) || whole->sends || !part.type) return;
  buffer_mark_defined(&part);
  tag_nans(whole, partition);
}

// ---- As a request ----

static void start(Request *request, Call *call) {
  Partitioned *whole = (Partitioned *)request;
  whole->passed = 0;
  for (int i = 0; i < whole->count; i++) {
    whole->partitions[i].passed = 0;
    if (!whole->sends) own(whole, call, i);
  }
  whole->rounds++;
  note_reach(whole);
}

static void describe_peer(const Partitioned *whole, Dependencies *dependencies) {
  const PostedReceive *posting = &whole->receive.posting;
  bool lacks_send = posting->queue && matching_is_settled() && !whole->serial;
  if (!lacks_send && !whole->serial) return;
  Dependency dependency = {.rank = whole->peer, .started = posting->request.started};
  if (!lacks_send) dependency.question = (Question){QUESTION_PARTITIONS, {!whole->sends, whole->rounds, whole->serial}};
  snprintf(dependency.what, sizeof dependency.what, "to %s",
           lacks_send     ? "call MPI_Psend_init"
           : whole->sends ? "start a partitioned receive"
                          : "make all partitions ready");
  dependencies_add(dependencies, &dependency);
}

static void describe(Request *request, Dependencies *dependencies, bool added __attribute__((unused))) {
  const Partitioned *whole = (Partitioned *)request;
  if (!whole->sends || whole->passed == whole->count) {
    describe_peer(whole, dependencies);
    return;
  }
  int missing = 0;
  while (whole->partitions[missing].passed) missing++;
  Dependency dependency = {.rank = world.rank, .started = request->started};
  snprintf(dependency.what, sizeof dependency.what, "to call MPI_Pready for partition %d", missing);
  dependencies_add(dependencies, &dependency);
}

static void completed(Request *request, Call *call, const MPI_Status *status __attribute__((unused)),
                      bool intact __attribute__((unused))) {
  Partitioned *whole = (Partitioned *)request;
  channel_serve(); // word of any NaNs was posted ahead of the data
  channel_lock();
  for (int i = 0; i < whole->count; i++) give_back(whole, call, i);
  if (!whole->sends) forget_nans(whole);
  channel_unlock();
  call->reported |= whole->receive.truncated;
}

static void destroy(Request *request) {
  rs_private_free(((Partitioned *)request)->partitions);
  receive_kind.destroy(request);
}

static const RequestKind partitioned_kind = {
    .start = start, .describe = describe, .completed = completed, .destroy = destroy};

// ---- The calls ----

static void judge(PostedReceive *posting) {
  Partitioned *whole = (Partitioned *)posting;
  whole->serial = posting->arrival->header.serial;
  note_reach(whole);
  receive_judge(posting);
  int64_t sent = posting->arrival->header.signature.bytes, room = buffer_bytes(&((Receive *)posting)->buffer);
  if (sent < room)
    rs_raise(&(Finding){.fault = FAULT_PARTITIONED_SIZES_DIFFER,
                        .stack = posting->request.made,
                        .numbers = {posting->arrival->sender, sent, room},
                        .related = {arrival_origin(posting->arrival)}});
}

static void match(Partitioned *whole, Call *call) {
  if (whole->sends) {
    Send send = {0};
    request_begin(&send.request, call, NULL);
    send.buffer = whole->receive.buffer;
    send_prepare(&send, call, SEND_STANDARD);
    if (send.envelope.context) send.envelope.context ^= OWN_CONTEXT;
    send_announce(&send, call, HEADER_PARTITIONED);
    whole->peer = send.ack.receiver;
    whole->serial = send.serial;
    note_reach(whole);
    return;
  }
  PostedReceive *posting = &whole->receive.posting;
  posting->envelope = receive_envelope(call, &whole->receive.senders);
  posting->paired = judge;
  if (posting->envelope.context) {
    posting->envelope.context ^= OWN_CONTEXT;
    whole->peer = member_at(whole->receive.senders, posting->envelope.source);
  }
  receive_post(&whole->receive);
}

int init_partitioned(Call *call) {
  int count = (int)arg(call, ARG_partitions);
  bool sends = has_arg(call, ARG_dest), has_peer = arg(call, sends ? ARG_dest : ARG_source) != MPI_PROC_NULL;
  Buffer buffer = {(uintptr_t)arg(call, ARG_buf), has_peer ? count * arg(call, ARG_count) : 0,
                   datatype_of(ARG_AS(MPI_Datatype, call, ARG_datatype)), ARG_buf};
  if (buffer.count > 0 && !buffer_check(call, &buffer, sends ? ACCESS_READ : ACCESS_WRITE) && call->rejected)
    return call_real(call);
  Partitioned *whole = (Partitioned *)request_new(call, &partitioned_kind, sizeof *whole);
  whole->receive.buffer = buffer;
  datatype_hold(buffer.type);
  whole->sends = sends;
  whole->count = count;
  whole->partitions = NEW(Partition, count + 1);
  channel_lock();
  int code = request_issue(call, &whole->receive.posting.request, call_real(call));
  if (code == MPI_SUCCESS) match(whole, call);
  channel_unlock();
  return code;
}

// NULL if it is not known, or the call was rejected.
static Partitioned *partitioned_of(Call *call, bool sends) {
  MPI_Request handle = ARG_AS(MPI_Request, call, ARG_request);
  Request *request = sends ? request_require(call, handle) : request_check(call, handle);
  if (!request) return NULL;
  set_arg(call, ARG_request, (Word)request->handle); // not its alias
  if (request->kind == &partitioned_kind && ((Partitioned *)request)->sends == sends && (request->active || !sends))
    return (Partitioned *)request;
  RAISE_RECOVERABLE(call, NOT_PARTITIONED,
                    .texts = {[1] = sends ? "an active partitioned send" : "a partitioned receive"},
                    .related = {request_origin(request)});
  return NULL;
}

static bool has_partition(const Partitioned *whole, Call *call, Word partition) {
  if (partition < 0 || partition >= whole->count)
    RAISE_RECOVERABLE(call, NO_SUCH_PARTITION, .numbers = {partition, whole->count},
                      .related = {request_origin(&whole->receive.posting.request)});
  return !call->rejected;
}

static void mark_ready(Partitioned *whole, Call *call, Word number) {
  if (!has_partition(whole, call, number)) return;
  Partition *partition = &whole->partitions[number];
  if (partition->passed) {
    RAISE_RECOVERABLE(call, PARTITION_READY_TWICE, .numbers = {number},
                      .related = {{LABEL_MARKED_READY, partition->passed}});
    return;
  }
  partition->passed = call_stack(call);
  if (++whole->passed == whole->count) note_reach(whole);
  own(whole, call, (int)number);
  if (UNLIKELY(rs_nans_exist)) post_nans(whole, (int)number);
}

int mark_partitions_ready(Call *call) {
  bool listed = has_arg(call, ARG_length), single = has_arg(call, ARG_partition);
  Word first = listed ? 0 : arg(call, single ? ARG_partition : ARG_low);
  Word last = listed ? arg(call, ARG_length) - 1 : single ? first : arg(call, ARG_high);
  channel_lock();
  Partitioned *whole = partitioned_of(call, true);
  for (Word i = first; whole && i <= last && !call->rejected; i++)
    mark_ready(whole, call, listed ? arg_element(call, ARG_partitions, (size_t)i) : i);
  channel_unlock();
  return call_real(call);
}

int test_partition(Call *call) {
  Word partition = arg(call, ARG_partition);
  channel_lock();
  Partitioned *whole = partitioned_of(call, false);
  bool tracked = whole && has_partition(whole, call, partition);
  channel_unlock();
  int code = call_real(call);
  bool arrived = code == MPI_SUCCESS && *ARG_AS(int *, call, ARG_flag);
  if (arrived) channel_serve();
  channel_lock();
  if (arrived && tracked) give_back(whole, call, (int)partition);
  channel_unlock();
  wait_tested(arrived);
  return code;
}
#endif
