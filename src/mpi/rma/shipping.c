#include "mpi/rma/shipping.h"
#include "mpi/deadlock/wait.h"
#include <string.h>

// A target that stays out of MPI gets only so many batches. Records then wait here, and beyond a bound turn vague.
enum { BATCH = 64, ACKNOWLEDGE_EVERY = 16, MOST_UNDER_WAY = 256, LIKE_PREVIOUS = -1 };
// Vague atomics rarely leave anything undecided, as they do not conflict with each other.
enum { MOST_ATOMICS_HELD = 1 << 12, MOST_HELD = 1 << 18 };

typedef struct {
  uint64_t window, fences;
  uint32_t serial, count;
  int32_t target; // its rank in the window
  bool wants_answer;
} Batch; // followed by records, each with the length of its clock in place of the clock; then those clocks

typedef struct {
  uint64_t window;
  uint32_t serial;
  int32_t target;
} Acknowledgement;

// ---- At the target ----

static void check_promise(Window *window, uint64_t fence, const Record *record, int from) {
  const Promise *promise = &window->promises[fence % PROMISES];
  if (record->what.epoch != EPOCH_FENCE || !(record->what.flags & FOOTPRINT_WRITES) || promise->fence != fence) return;
  Finding finding = {.fault = FAULT_FALSE_NOPUT,
                     .stack = promise->stack,
                     .numbers = {from},
                     .texts = {function_names[ID_MPI_Win_fence], function_names[record->what.function]}};
  rs_relate(&finding, (Related){.label = LABEL_UPDATED_BY,
                                .stack = record->what.stack,
                                .remote = from != world.rank,
                                .rank = from,
                                .number = from});
  rs_raise(&finding);
}

static void accept_records(Window *window, uint64_t fences, Record *records, size_t count, int from) {
  size_t complete = 0;
  for (size_t i = 0; i < count; i++) {
    check_promise(window, fences, &records[i], from);
    if (records[i].when.end) records[complete++] = records[i];
    else records_push(&window->exposed, &records[i]);
  }
  exposure_add_remote(window->exposure, records, complete);
  for (size_t i = 0; i < complete; i++) clock_drop(records[i].when.begin.known);
}

void take_rma_accesses(int from, const void *bytes, size_t size) {
  (void)size;
  const Batch *batch = bytes;
  Window *window = window_find(batch->window);
  if (window && batch->count) {
    Record records[BATCH];
    memcpy(records, batch + 1, batch->count * sizeof *records);
    const Stamp *stamps = (const Stamp *)((const Record *)(batch + 1) + batch->count);
    for (size_t i = 0; i < batch->count; i++) {
      intptr_t length = (intptr_t)records[i].when.begin.known;
      records[i].when.begin.known =
          i && length == LIKE_PREVIOUS ? clock_hold(records[i - 1].when.begin.known) : clock_of(stamps, (size_t)length);
      records[i].what.stack = channel_stack_from(from, records[i].what.stack);
      stamps += larger(length, 0);
    }
    accept_records(window, batch->fences, records, batch->count, from);
  }
  if (!batch->wants_answer) return;
  Acknowledgement answer = {batch->window, batch->serial, batch->target};
  channel_post(from, TOPIC_RMA_ACK, &answer, sizeof answer);
}

// ---- At the origin ----

void take_rma_ack(int from, const void *bytes, size_t size) {
  (void)from, (void)size;
  const Acknowledgement *answer = bytes;
  Window *window = window_find(answer->window);
  if (window) window_peer(window, answer->target)->batches_acknowledged = answer->serial;
}

static void send_batch(const Window *window, Peer *peer, const Record *records, size_t count) {
  int to = peer_world_rank(window, peer);
  uint32_t serial = ++peer->batches_sent;
  Batch batch = {window->context->id, window->fences, serial,
                 (uint32_t)count,     peer->rank,     !count || serial % ACKNOWLEDGE_EVERY == 0};
  Record copies[BATCH];
  Range parts[BATCH + 2];
  size_t part_count = 0;
  parts[part_count++] = range_at(&batch, sizeof batch);
  parts[part_count++] = range_at(copies, count * sizeof *copies);
  for (size_t i = 0; i < count; i++) {
    const Clock *known = records[i].when.begin.known;
    intptr_t length = i && known == records[i - 1].when.begin.known ? LIKE_PREVIOUS
                      : known                                       ? (intptr_t)known->count
                                                                    : 0;
    if (length > 0) parts[part_count++] = range_at(known->stamps, (size_t)length * sizeof(Stamp));
    if (!i || records[i].what.stack != records[i - 1].what.stack) channel_share_stack(to, records[i].what.stack);
    copies[i] = records[i];
    copies[i].when.begin.known = (Clock *)length;
  }
  channel_post_parts(to, TOPIC_RMA_ACCESSES, parts, part_count);
}

void shipping_send(Window *window, Peer *peer) {
  Records *outbox = &peer->outbox;
  for (size_t sent = 0; sent < outbox->count; sent += BATCH)
    send_batch(window, peer, outbox->items + sent, (size_t)smaller(BATCH, (int64_t)(outbox->count - sent)));
  window->unsent -= outbox->count;
  records_clear(outbox);
}

void shipping_send_all(Window *window) {
  for (Peer *peer = window->used; peer && window->unsent; peer = peer->next) shipping_send(window, peer);
}

static bool keeps_up(const Peer *peer) { return peer->batches_sent - peer->batches_acknowledged < MOST_UNDER_WAY; }

void shipping_send_due(Window *window) {
  for (Peer *peer = window->used; peer && window->unsent; peer = peer->next)
    if (keeps_up(peer)) shipping_send(window, peer);
}

static void hold_records(Records *outbox, const Records *records) {
  size_t held = outbox->count;
  for (const Record *record = records->items; record < records->items + records->count; record++) {
    if (held < (record->what.agent == BY_ATOMIC ? MOST_ATOMICS_HELD : MOST_HELD)) records_push(outbox, record);
    else records_blur(outbox, record);
  }
}

void shipping_take(Window *window, Peer *peer, Records *records) {
  Records *outbox = &peer->outbox;
  size_t before = outbox->count;
  if (peer->rank == window->rank) accept_records(window, window->fences, records->items, records->count, world.rank);
  else hold_records(outbox, records);
  records->count = 0;
  window->unsent += outbox->count - before;
  if (outbox->count >= BATCH && keeps_up(peer)) shipping_send(window, peer);
}

bool shipping_is_settled(const Window *window) {
  for (const Peer *peer = window->used; peer; peer = peer->next)
    if (peer->outbox.count || peer->batches_acknowledged != peer->batches_sent) return false;
  return true;
}

typedef struct {
  Wait wait;
  Window *window;
} SettlingWait;

// Asks again if need be, since another thread may have sent more meanwhile.
static Progress poll_settled(Wait *wait) {
  Window *window = ((SettlingWait *)wait)->window;
  channel_lock();
  shipping_send_all(window);
  for (Peer *peer = window->used; peer; peer = peer->next) {
    if (peer->batches_acknowledged == peer->batches_sent || peer->batch_asked == peer->batches_sent) continue;
    send_batch(window, peer, NULL, 0);
    peer->batch_asked = peer->batches_sent;
  }
  bool settled = shipping_is_settled(window);
  channel_unlock();
  return settled ? PROGRESS_OVER : PROGRESS_BLOCKED;
}

void shipping_settle(Window *window, Call *call) {
  SettlingWait wait = {{.call = call, .poll = poll_settled}, window};
  wait_for(&wait.wait);
}
