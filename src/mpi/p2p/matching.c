#include "mpi/p2p/matching.h"
#include "base/pool.h"
#include <string.h>

enum { IDLE_QUEUES = 1024 };

// The receives that were posted with one envelope, and the headers that came with it.
struct MatchQueue {
  Keyed by_envelope;
  List postings, arrivals;
};

static Table queues;
static size_t sweep_at = IDLE_QUEUES, wildcards, unpaired_arrivals;
static uint64_t postings_made;
static List awaiting_ack, set_aside;
static Pool bare_headers; // those with no tail
static bool given_up, dismissing;
static MatchQueue *unsettled; // the one that last stood in the way, and likely still does
static bool known_settled;    // and nothing has come or been posted since

void matching_give_up(const char *why) {
  if (!given_up) rs_incomplete(why);
  given_up = true;
}

void arrival_free(ArrivedHeader *arrival) {
  if (!arrival) return;
  channel_lock();
  if (LIKELY(arrival->size == sizeof(Header))) pool_give(&bare_headers, arrival);
  else rs_private_free(arrival);
  channel_unlock();
}

static ArrivedHeader *arrival_new(int from, const Header *header, size_t size) {
  bool is_bare = size == sizeof(Header);
  ArrivedHeader *arrival = LIKELY(is_bare) ? pool_take(&bare_headers, sizeof *arrival)
                                           : rs_private_alloc(offsetof(ArrivedHeader, header) + size);
  arrival->sender = from;
  arrival->precondition = skipped_announced(from);
  arrival->size = size;
  arrival->header = *header;
  if (UNLIKELY(!is_bare)) memcpy(arrival->tail, header + 1, size - sizeof *header);
  return arrival;
}

// ---- Queues ----

static bool has_wildcard(Envelope envelope) { return envelope.source == MPI_ANY_SOURCE || envelope.tag == MPI_ANY_TAG; }
static uint64_t minor_key(int source, int tag) { return (uint64_t)(uint32_t)source << 32 | (uint32_t)tag; }

INLINE MatchQueue *find_queue(Envelope envelope) {
  return table_find(&queues, envelope.context, minor_key(envelope.source, envelope.tag));
}

// Empty queues stay for a while, since most are about to be used again.
static void sweep(void) {
  unsettled = NULL;
  for (MatchQueue *queue = table_next(&queues, NULL), *next; queue; queue = next) {
    next = table_next(&queues, &queue->by_envelope);
    if (queue->postings.first || queue->arrivals.first) continue;
    table_remove(&queues, &queue->by_envelope);
    rs_private_free(queue);
  }
  sweep_at = (size_t)larger((int64_t)(2 * queues.count + IDLE_QUEUES), (int64_t)queues.mask / 2);
}

__attribute__((noinline)) static MatchQueue *queue_new(Envelope envelope) {
  if (queues.count >= sweep_at) sweep();
  return table_add_new(&queues, sizeof(MatchQueue), envelope.context, minor_key(envelope.source, envelope.tag));
}

INLINE MatchQueue *queue_of(Envelope envelope) {
  MatchQueue *queue = find_queue(envelope);
  return LIKELY(queue) ? queue : queue_new(envelope);
}

static ArrivedHeader *first_arrival(const MatchQueue *queue) {
  return queue ? (ArrivedHeader *)queue->arrivals.first : NULL;
}

static PostedReceive *earlier_of(PostedReceive *posting, const MatchQueue *queue) {
  PostedReceive *first =
      queue && queue->postings.first ? RECORD_OF(queue->postings.first, PostedReceive, in_queue) : NULL;
  return !posting || (first && first->order < posting->order) ? first : posting;
}

static PostedReceive *first_that_fits(Envelope envelope, const MatchQueue *exact) {
  PostedReceive *posting = earlier_of(NULL, exact);
  if (!wildcards) return posting;
  posting = earlier_of(posting, find_queue((Envelope){envelope.context, MPI_ANY_SOURCE, envelope.tag}));
  posting = earlier_of(posting, find_queue((Envelope){envelope.context, envelope.source, MPI_ANY_TAG}));
  return earlier_of(posting, find_queue((Envelope){envelope.context, MPI_ANY_SOURCE, MPI_ANY_TAG}));
}

// ---- Pairing ----

static void send_ack(ArrivedHeader *arrival, bool received, Precondition precondition) {
  if (!(arrival->header.flags & HEADER_WANTS_ACK)) return;
  arrival->header.flags &= ~HEADER_WANTS_ACK;
  list_remove(&awaiting_ack, &arrival->awaiting_ack);
  const void *clock = NULL;
  size_t clock_size = received && arrival->header.has_clock ? clock_release(&clock) : 0;
  Ack ack = {arrival->header.serial, received};
  const Range parts[] = {range_at(&ack, sizeof ack), range_at(clock, clock_size)};
  if (arrival->header.flags & HEADER_SYNCHRONOUS) file_clock_announce(arrival->sender, 0);
  skipped_announce(arrival->sender, precondition);
  channel_post_parts(arrival->sender, TOPIC_ACK, parts, COUNT_OF(parts));
}

void matching_withdraw(PostedReceive *posting) {
  if (!posting->queue) return;
  list_remove(&posting->queue->postings, &posting->in_queue);
  wildcards -= has_wildcard(posting->envelope);
  posting->queue = NULL;
}

void matching_note_match(const ArrivedHeader *arrival, Envelope wanted, Precondition own) {
  skipped_note_match(&(SkippedMatch){wanted.context, arrival->sender, arrival->header.envelope.tag, wanted.tag,
                                     wanted.source == MPI_ANY_SOURCE, arrival->precondition, own});
}

static void pair(PostedReceive *posting, MatchQueue *queue) {
  posting->arrival = first_arrival(queue);
  list_remove(&queue->arrivals, &posting->arrival->in_queue);
  unpaired_arrivals--;
  matching_withdraw(posting);
  if (posting->paired) posting->paired(posting); // first, since the sender may go on to end the job
  if (UNLIKELY(skipped.has_heard)) matching_note_match(posting->arrival, posting->envelope, posting->precondition);
  send_ack(posting->arrival, true, posting->precondition);
}

static bool was_cancelled(const Request *request) {
  int cancelled = false;
  if (request->cancelled) REAL(MPI_Test_cancelled)(&request->status, &cancelled);
  return cancelled;
}

// Pairs or withdraws this receive, or one that was posted before it and competes with it. False if it is too early.
static bool take_one_step(PostedReceive *posting) {
  while (!given_up) {
    Envelope envelope = posting->envelope;
    MatchQueue *queue = posting->queue;
    if (has_wildcard(envelope) || posting->request.cancelled) {
      if (!request_poll(&posting->request)) return false;
      if (was_cancelled(&posting->request)) break;
      envelope.source = posting->request.status.MPI_SOURCE;
      envelope.tag = posting->request.status.MPI_TAG;
      queue = find_queue(envelope);
    }
    PostedReceive *first = first_that_fits(envelope, queue);
    if (first == posting) {
      if (!first_arrival(queue)) return false;
      pair(posting, queue);
      return true;
    }
    if (first && first->order < posting->order) posting = first;
    else matching_give_up("the status of a failed receive did not say which message it took; matching stopped there");
  }
  matching_withdraw(posting);
  return true;
}

bool matching_resolve(PostedReceive *posting) {
  while (posting->queue)
    if (!take_one_step(posting)) return false;
  return true;
}

// Returns whether the headers that are left have no receive.
INLINE bool settle(MatchQueue *queue) {
  for (const ArrivedHeader *arrival; (arrival = first_arrival(queue));) {
    PostedReceive *posting = first_that_fits(arrival->header.envelope, queue);
    if (!posting) break;
    if (posting->queue == queue && !posting->request.cancelled && !given_up) pair(posting, queue);
    else if (!take_one_step(posting)) return false;
  }
  return true;
}

bool matching_is_settled(void) {
  if (unsettled && !settle(unsettled)) return false;
  for (MatchQueue *queue = NULL; !known_settled && (queue = table_next(&queues, (Keyed *)queue));)
    if (!settle(unsettled = queue)) return false;
  unsettled = NULL;
  known_settled = true;
  return !given_up;
}

uint64_t matching_next_order(void) { return postings_made; }

void matching_post(PostedReceive *posting) {
  if (given_up) return;
  known_settled = false;
  posting->order = postings_made++;
  posting->precondition = skipped_precondition();
  posting->queue = queue_of(posting->envelope);
  list_append(&posting->queue->postings, &posting->in_queue);
  wildcards += has_wildcard(posting->envelope);
  settle(posting->queue);
}

bool matching_may_have_message(const PostedReceive *posting) {
  return !posting->queue || given_up || posting->request.cancelled ||
         (has_wildcard(posting->envelope) ? unpaired_arrivals > 0 : first_arrival(posting->queue) != NULL);
}

const ArrivedHeader *matching_first(Envelope envelope) {
  MatchQueue *queue = find_queue(envelope);
  return queue && settle(queue) && !given_up ? first_arrival(queue) : NULL;
}

const ArrivedHeader *matching_find(bool (*visit)(const ArrivedHeader *, const void *), const void *context) {
  EACH_IN_TABLE(MatchQueue, queue, &queues) {
    if (first_arrival(queue) && visit(first_arrival(queue), context)) return first_arrival(queue);
  }
  return NULL;
}

// ---- What senders say and ask ----

static void report_early_ready_send(const ArrivedHeader *arrival) {
  rs_raise(&(Finding){.fault = FAULT_READY_SEND_TOO_EARLY,
                      .stack = arrival_stack(arrival),
                      .numbers = {arrival->sender, world.rank, arrival->header.envelope.tag},
                      .texts = {function_names[arrival->header.function]}});
}

void take_header(int from, const void *bytes, size_t size) {
  ArrivedHeader *arrival = arrival_new(from, bytes, size);
  bool is_ready = arrival->header.flags & HEADER_READY;
  if (arrival->header.flags & HEADER_WANTS_ACK) list_append(&awaiting_ack, &arrival->awaiting_ack);
  if (given_up) {
    send_ack(arrival, true, 0);
    arrival_free(arrival);
    return;
  }
  known_settled = false;
  MatchQueue *queue = queue_of(arrival->header.envelope);
  list_append(&queue->arrivals, &arrival->in_queue);
  unpaired_arrivals++;
  if (!settle(queue) || !queue->arrivals.first) return;
  COUNT(EARLY_HEADERS);
  if (is_ready) report_early_ready_send(arrival);
  if (dismissing) send_ack(arrival, false, 0);
}

void take_retraction(int from __attribute__((unused)), const void *bytes, size_t size __attribute__((unused))) {
  const Retraction *retraction = bytes;
  MatchQueue *queue = find_queue(retraction->envelope);
  for (Link *link = queue ? queue->arrivals.last : NULL; link; link = link->earlier) {
    ArrivedHeader *arrival = (ArrivedHeader *)link;
    if (arrival->header.serial != retraction->serial) continue;
    list_remove(&queue->arrivals, link);
    unpaired_arrivals--;
    send_ack(arrival, true, 0);
    arrival_free(arrival);
    return;
  }
  matching_give_up("a send failed or was cancelled after its receive had been posted; matching stopped there");
}

void matching_set_aside(ArrivedHeader *arrival) { list_append(&set_aside, &arrival->in_queue); }
void matching_take_up(ArrivedHeader *arrival) { list_remove(&set_aside, &arrival->in_queue); }

bool may_be_received(int from, const Question *question) {
  for (const ArrivedHeader *aside = (ArrivedHeader *)set_aside.first; aside; aside = arrival_after(aside))
    if (aside->sender == from && aside->header.serial == serial_in(question)) return false;
  const ArrivedHeader *first = matching_first(envelope_in(question));
  return !first || first->header.serial > serial_in(question);
}

// A held sender's message may have gone to a wildcard receive, about which only the library can tell.
void matching_serve_held_senders(void) {
  if (!__atomic_load_n(&awaiting_ack.first, __ATOMIC_RELAXED)) return;
  channel_lock();
  if (awaiting_ack.first) {
    ArrivedHeader *arrival = RECORD_OF(awaiting_ack.first, ArrivedHeader, awaiting_ack);
    list_remove(&awaiting_ack, &arrival->awaiting_ack);
    list_append(&awaiting_ack, &arrival->awaiting_ack);
    MatchQueue *queue = find_queue(arrival->header.envelope);
    bool is_left = settle(queue) && awaiting_ack.last == &arrival->awaiting_ack;
    if (is_left && (dismissing || given_up)) send_ack(arrival, given_up, 0);
  }
  channel_unlock();
}

void matching_dismiss_senders(bool dismiss) { dismissing = dismiss; }
