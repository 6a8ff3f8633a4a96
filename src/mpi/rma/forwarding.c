#include "mpi/rma/forwarding.h"
#include "mpi/deadlock/wait.h"
#include <string.h>

// A target that stays out of MPI gets only so many batches. Records then wait here, and beyond a bound are merged.
enum { BATCH = 64, ACKNOWLEDGE_EVERY = 16, MOST_UNDER_WAY = 256, LIKE_PREVIOUS = -1 };
// Approximate atomics rarely leave anything undecided, as they do not conflict with each other.
enum { MOST_ATOMICS_HELD = 1 << 12, MOST_HELD = 1 << 18 };

typedef struct {
  uint64_t window;
  uint32_t serial, count;
  int32_t origin, target; // ranks in the window
  bool wants_answer, is_last;
  size_t largest; // see Forwarding
} Batch;          // followed by records, each with the length of its clock in place of the clock; then those clocks

typedef struct {
  uint64_t window;
  uint32_t serial;
  int32_t target;
} Acknowledgement;

static List due; // peers whose outbox holds a record that is no repeat

// ---- At the target ----

static void check_no_put(const Window *window, const Record *record, int from) {
  uint32_t fence = record->when.fence;
  const NoPutFence *asserted = &window->no_put_fences[fence % NO_PUT_FENCES];
  if (record->what.epoch != EPOCH_FENCE || !(record->what.flags & FOOTPRINT_WRITES) || asserted->fence != fence) return;
  Finding finding = {.fault = FAULT_FALSE_NOPUT,
                     .stack = asserted->stack,
                     .numbers = {from},
                     .texts = {function_names[ID_MPI_Win_fence], function_names[record->what.function]}};
  rs_relate(&finding, (Related){.label = LABEL_UPDATED_BY,
                                .stack = record->what.stack,
                                .remote = from != world.rank,
                                .rank = from,
                                .number = from});
  rs_raise(&finding);
}

// The accesses that one call completes were all under way at once, and none may be mistaken for another.
static void allow_for(Window *window, size_t *allowed, size_t records) {
  if (records <= *allowed) return;
  window_memory_allow(window->memory, records - *allowed);
  *allowed = records;
}

static void accept_records(Window *window, Record *records, size_t count, int from, bool is_last) {
  size_t complete = 0;
  for (size_t i = 0; i < count; i++) {
    if (window->no_put_fences) check_no_put(window, &records[i], from);
    if (records[i].when.end.time) records[complete++] = records[i];
    else records_push(&window->exposed, &records[i]);
  }
  window_memory_add_remote(window->memory, records, complete, is_last);
  for (size_t i = 0; i < complete; i++) vector_clock_drop(records[i].when.begin.known);
}

void take_rma_accesses(int from, const void *bytes, size_t size) {
  const Batch *batch = bytes;
  Window *window = window_find(batch->window);
  if (window && batch->count) {
    CHECK(batch->count <= BATCH && size >= sizeof *batch + batch->count * sizeof(Record));
    allow_for(window, &window_peer(window, batch->origin)->forwarding.largest_received, batch->largest);
    Record records[BATCH];
    memcpy(records, batch + 1, batch->count * sizeof *records);
    const Timestamp *entries = (const Timestamp *)((const Record *)(batch + 1) + batch->count);
    for (size_t i = 0; i < batch->count; i++) {
      intptr_t length = (intptr_t)records[i].when.begin.known;
      records[i].when.begin.known = i && length == LIKE_PREVIOUS ? vector_clock_hold(records[i - 1].when.begin.known)
                                                                 : vector_clock_of(entries, (size_t)length);
      records[i].what.stack = channel_stack_from(from, records[i].what.stack);
      entries += larger(length, 0);
    }
    accept_records(window, records, batch->count, from, batch->is_last);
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
  if (window) window_peer(window, answer->target)->forwarding.batches_acknowledged = answer->serial;
}

static void send_batch(const Window *window, Peer *peer, const Record *records, size_t count, bool is_last) {
  int to = peer_world_rank(window, peer);
  uint32_t serial = ++peer->forwarding.batches_sent;
  Batch batch = {.window = window->context->id,
                 .serial = serial,
                 .count = (uint32_t)count,
                 .origin = window->rank,
                 .target = peer->rank,
                 .wants_answer = !count || serial % ACKNOWLEDGE_EVERY == 0,
                 .is_last = is_last,
                 .largest = peer->forwarding.largest_sent};
  Record copies[BATCH];
  Range parts[BATCH + 2];
  size_t part_count = 0;
  parts[part_count++] = range_at(&batch, sizeof batch);
  parts[part_count++] = range_at(copies, count * sizeof *copies);
  for (size_t i = 0; i < count; i++) {
    const VectorClock *known = records[i].when.begin.known;
    intptr_t length = i && known == records[i - 1].when.begin.known ? LIKE_PREVIOUS
                      : known                                       ? (intptr_t)known->count
                                                                    : 0;
    if (length > 0) parts[part_count++] = range_at(known->entries, (size_t)length * sizeof(Timestamp));
    if (!i || records[i].what.stack != records[i - 1].what.stack) channel_share_stack(to, records[i].what.stack);
    copies[i] = records[i];
    copies[i].when.begin.known = (VectorClock *)length;
  }
  channel_post_parts(to, TOPIC_RMA_ACCESSES, parts, part_count);
}

static void set_due(Forwarding *forwarding, bool is_due) {
  if (forwarding->is_due != is_due) (is_due ? list_append : list_remove)(&due, &forwarding->link);
  forwarding->is_due = is_due;
}

void forward_to(Window *window, Peer *peer) {
  Forwarding *forwarding = &peer->forwarding;
  Records *outbox = &forwarding->outbox;
  if (!outbox->count) return;
  set_due(forwarding, false);
  if (peer->rank == window->rank) {
    allow_for(window, &forwarding->largest_received, forwarding->largest_sent);
    accept_records(window, outbox->items, outbox->count, world.rank, true);
    outbox->count = 0;
  }
  for (size_t sent = 0; sent < outbox->count; sent += BATCH)
    send_batch(window, peer, outbox->items + sent, min_size(BATCH, outbox->count - sent),
               sent + BATCH >= outbox->count);
  if (outbox->room > MOST_ATOMICS_HELD) records_free(outbox);
  else records_clear(outbox);
}

void forward_all(Window *window) {
  for (Peer *peer = window->used; peer; peer = peer->next) forward_to(window, peer);
}

static bool keeps_up(const Peer *peer) {
  return peer->forwarding.batches_sent - peer->forwarding.batches_acknowledged < MOST_UNDER_WAY;
}

void forward_what_is_due(void) {
  for (Link *link = due.first, *next; link; link = next) {
    next = link->later;
    Peer *peer = RECORD_OF(link, Peer, forwarding.link);
    if (keeps_up(peer)) forward_to(peer->window, peer);
  }
}

// The target has been told of many like it, so a race is unlikely to begin with this one.
static bool is_repeat(Forwarding *forwarding, const Footprint *what) {
  enum { PROMPT_RECORDS = 256 };
  uint64_t hash = footprint_hash(what);
  uint32_t *slot = &forwarding->recent[hash % COUNT_OF(forwarding->recent)], before = *slot;
  *slot = (uint32_t)(hash >> 32);
  return ++forwarding->records > PROMPT_RECORDS && before == *slot;
}

static void hold_records(Forwarding *forwarding, Records *records) {
  size_t held = forwarding->outbox.count;
  if (!held && records->count >= BATCH) {
    Records empty = forwarding->outbox;
    forwarding->outbox = *records;
    *records = empty;
    set_due(forwarding, true);
  }
  for (const Record *record = records->items; record < records->items + records->count; record++) {
    if (!is_repeat(forwarding, &record->what)) set_due(forwarding, true);
    size_t most = record->what.accessor == BY_ATOMIC ? MOST_ATOMICS_HELD : MOST_HELD + forwarding->largest_sent;
    if (records_prolong(&forwarding->outbox, record)) continue;
    if (held < most) records_push(&forwarding->outbox, record);
    else records_approximate(&forwarding->outbox, record);
  }
}

void forward_later(Window *window, Peer *peer, Records *records) {
  CHECK(records->count && window->is_active);
  Forwarding *forwarding = &peer->forwarding;
  forwarding->largest_sent = max_size(forwarding->largest_sent, records->count);
  hold_records(forwarding, records);
  records->count = 0;
  if (forwarding->outbox.count < BATCH) return;
  if (keeps_up(peer)) forward_to(window, peer);
  else set_due(forwarding, true);
}

// ---- Draining ----

bool forwarding_is_drained(const Window *window) {
  for (const Peer *peer = window->used; peer; peer = peer->next)
    if (peer->forwarding.outbox.count || peer->forwarding.batches_acknowledged != peer->forwarding.batches_sent)
      return false;
  return true;
}

void forwarding_ask(Window *window) {
  forward_all(window);
  for (Peer *peer = window->used; peer; peer = peer->next) {
    Forwarding *forwarding = &peer->forwarding;
    if (forwarding->batches_acknowledged == forwarding->batches_sent ||
        forwarding->batch_asked == forwarding->batches_sent)
      continue;
    send_batch(window, peer, NULL, 0, false);
    forwarding->batch_asked = forwarding->batches_sent;
  }
}

typedef struct {
  Wait wait;
  Window *window;
} DrainWait;

// Asks again if need be, since another thread may have sent more meanwhile.
static Progress poll_drained(Wait *wait) {
  Window *window = ((DrainWait *)wait)->window;
  channel_lock();
  forwarding_ask(window);
  bool is_drained = forwarding_is_drained(window);
  channel_unlock();
  return is_drained ? PROGRESS_OVER : PROGRESS_BLOCKED;
}

void forwarding_drain(Window *window, Call *call) {
  DrainWait wait = {{.call = call, .poll = poll_drained}, window};
  wait_for(&wait.wait);
}
