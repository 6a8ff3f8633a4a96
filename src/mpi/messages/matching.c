#include "mpi/messages/matching.h"
#include "mpi/ordering/clock.h"
#include <string.h>

enum { IDLE_STREAMS = 1024 };

// The receives that were posted with one address, and the envelopes that came with it.
struct Stream {
  Keyed by_address;
  List postings, envelopes;
};

static Table streams;
static size_t sweep_at = IDLE_STREAMS, wildcards, unpaired_envelopes;
static uint64_t postings_made;
static List awaiting_receipt, set_aside;
static bool given_up, dismissing;
static Stream *unsettled;  // the one that last stood in the way, and likely still does
static bool known_settled; // and nothing has come or been posted since

void matching_give_up(const char *why) {
  if (!given_up) rs_incomplete(why);
  given_up = true;
}

// ---- Streams ----

static bool has_wildcard(Address address) { return address.source == MPI_ANY_SOURCE || address.tag == MPI_ANY_TAG; }
static uint64_t minor_key(int source, int tag) { return (uint64_t)(uint32_t)source << 32 | (uint32_t)tag; }

static Stream *find_stream(Address address) {
  return table_find(&streams, address.context, minor_key(address.source, address.tag));
}

// Empty streams stay for a while, since most are about to be used again.
static void sweep(void) {
  unsettled = NULL;
  for (Stream *stream = table_next(&streams, NULL), *next; stream; stream = next) {
    next = table_next(&streams, &stream->by_address);
    if (stream->postings.first || stream->envelopes.first) continue;
    table_remove(&streams, &stream->by_address);
    rs_private_free(stream);
  }
  sweep_at = (size_t)larger((int64_t)(2 * streams.count + IDLE_STREAMS), (int64_t)streams.mask / 2);
}

static Stream *stream_of(Address address) {
  Stream *stream = find_stream(address);
  if (stream) return stream;
  if (streams.count >= sweep_at) sweep();
  return table_add_new(&streams, sizeof *stream, address.context, minor_key(address.source, address.tag));
}

static Envelope *first_envelope(const Stream *stream) { return stream ? (Envelope *)stream->envelopes.first : NULL; }

static Posting *earlier_of(Posting *posting, const Stream *stream) {
  Posting *first = stream && stream->postings.first ? RECORD_OF(stream->postings.first, Posting, in_stream) : NULL;
  return !posting || (first && first->order < posting->order) ? first : posting;
}

static Posting *first_that_fits(Address address, const Stream *exact) {
  Posting *posting = earlier_of(NULL, exact);
  if (!wildcards) return posting;
  posting = earlier_of(posting, find_stream((Address){address.context, MPI_ANY_SOURCE, address.tag}));
  posting = earlier_of(posting, find_stream((Address){address.context, address.source, MPI_ANY_TAG}));
  return earlier_of(posting, find_stream((Address){address.context, MPI_ANY_SOURCE, MPI_ANY_TAG}));
}

// ---- Pairing ----

static void send_receipt(Envelope *envelope, bool received) {
  if (!(envelope->heading.flags & ENVELOPE_WANTS_RECEIPT)) return;
  envelope->heading.flags &= ~ENVELOPE_WANTS_RECEIPT;
  list_remove(&awaiting_receipt, &envelope->awaiting_receipt);
  const void *clock = NULL;
  size_t clock_size = received && envelope->heading.clock_size ? clock_release(&clock) : 0;
  Receipt receipt = {envelope->heading.serial, received};
  const Range parts[] = {range_at(&receipt, sizeof receipt), range_at(clock, clock_size)};
  channel_post_parts(envelope->sender, TOPIC_RECEIPT, parts, COUNT_OF(parts));
}

void matching_withdraw(Posting *posting) {
  if (!posting->stream) return;
  list_remove(&posting->stream->postings, &posting->in_stream);
  wildcards -= has_wildcard(posting->address);
  posting->stream = NULL;
}

static void pair(Posting *posting, Stream *stream) {
  posting->envelope = first_envelope(stream);
  list_remove(&stream->envelopes, &posting->envelope->in_stream);
  unpaired_envelopes--;
  matching_withdraw(posting);
  if (posting->paired) posting->paired(posting); // first, since the sender may go on to end the job
  send_receipt(posting->envelope, true);
}

static bool was_cancelled(const Request *request) {
  int cancelled = false;
  if (request->cancelled) REAL(MPI_Test_cancelled)(&request->status, &cancelled);
  return cancelled;
}

// Pairs or withdraws this receive, or one that was posted before it and competes with it. False if it is too early.
static bool take_one_step(Posting *posting) {
  while (!given_up) {
    Address address = posting->address;
    Stream *stream = posting->stream;
    if (has_wildcard(address) || posting->request.cancelled) {
      if (!request_poll(&posting->request)) return false;
      if (was_cancelled(&posting->request)) break;
      address.source = posting->request.status.MPI_SOURCE;
      address.tag = posting->request.status.MPI_TAG;
      stream = find_stream(address);
    }
    Posting *first = first_that_fits(address, stream);
    if (first == posting) {
      if (!first_envelope(stream)) return false;
      pair(posting, stream);
      return true;
    }
    if (first && first->order < posting->order) posting = first;
    else matching_give_up("the status of a failed receive did not say which message it took; matching stopped there");
  }
  matching_withdraw(posting);
  return true;
}

bool matching_resolve(Posting *posting) {
  while (posting->stream)
    if (!take_one_step(posting)) return false;
  return true;
}

// Returns whether the envelopes that are left have no receive.
static bool settle(Stream *stream) {
  for (const Envelope *envelope; (envelope = first_envelope(stream));) {
    Posting *posting = first_that_fits(envelope->heading.address, stream);
    if (!posting) break;
    if (!take_one_step(posting)) return false;
  }
  return true;
}

bool matching_is_settled(void) {
  if (unsettled && !settle(unsettled)) return false;
  for (Stream *stream = NULL; !known_settled && (stream = table_next(&streams, (Keyed *)stream));)
    if (!settle(unsettled = stream)) return false;
  unsettled = NULL;
  known_settled = true;
  return !given_up;
}

void matching_post(Posting *posting) {
  if (given_up) return;
  known_settled = false;
  posting->order = postings_made++;
  posting->stream = stream_of(posting->address);
  list_append(&posting->stream->postings, &posting->in_stream);
  wildcards += has_wildcard(posting->address);
  settle(posting->stream);
}

bool matching_may_have_message(const Posting *posting) {
  return !posting->stream || given_up || posting->request.cancelled ||
         (has_wildcard(posting->address) ? unpaired_envelopes > 0 : first_envelope(posting->stream) != NULL);
}

const Envelope *matching_first(Address address) {
  Stream *stream = find_stream(address);
  return stream && settle(stream) && !given_up ? first_envelope(stream) : NULL;
}

const Envelope *matching_find(bool (*visit)(const Envelope *, const void *), const void *context) {
  EACH_IN_TABLE(Stream, stream, &streams) {
    if (first_envelope(stream) && visit(first_envelope(stream), context)) return first_envelope(stream);
  }
  return NULL;
}

// ---- What senders say and ask ----

static void report_early_ready_send(const Envelope *envelope) {
  rs_raise(&(Finding){.fault = FAULT_READY_SEND_TOO_EARLY,
                      .stack = envelope_stack(envelope),
                      .numbers = {envelope->sender, world.rank, envelope->heading.address.tag},
                      .texts = {function_names[envelope->heading.function]}});
}

static void take_envelope(int from, const void *bytes, size_t size) {
  Envelope *envelope = rs_private_alloc(offsetof(Envelope, heading) + size);
  envelope->sender = from;
  envelope->size = size;
  memcpy(&envelope->heading, bytes, size);
  bool is_ready = envelope->heading.flags & ENVELOPE_READY;
  if (envelope->heading.flags & ENVELOPE_WANTS_RECEIPT) list_append(&awaiting_receipt, &envelope->awaiting_receipt);
  if (given_up) {
    send_receipt(envelope, true);
    rs_private_free(envelope);
    return;
  }
  known_settled = false;
  Stream *stream = stream_of(envelope->heading.address);
  list_append(&stream->envelopes, &envelope->in_stream);
  unpaired_envelopes++;
  if (!settle(stream) || !stream->envelopes.first) return;
  if (is_ready) report_early_ready_send(envelope);
  if (dismissing) send_receipt(envelope, false);
}
LISTENER(TOPIC_ENVELOPE, take_envelope)

static void take_retraction(int from __attribute__((unused)), const void *bytes, size_t size __attribute__((unused))) {
  const Retraction *retraction = bytes;
  Stream *stream = find_stream(retraction->address);
  for (Link *link = stream ? stream->envelopes.last : NULL; link; link = link->earlier) {
    Envelope *envelope = (Envelope *)link;
    if (envelope->heading.serial != retraction->serial) continue;
    list_remove(&stream->envelopes, link);
    unpaired_envelopes--;
    send_receipt(envelope, true);
    rs_private_free(envelope);
    return;
  }
  matching_give_up("a send failed or was cancelled after its receive had been posted; matching stopped there");
}
LISTENER(TOPIC_RETRACTION, take_retraction)

void matching_set_aside(Envelope *envelope) { list_append(&set_aside, &envelope->in_stream); }
void matching_take_up(Envelope *envelope) { list_remove(&set_aside, &envelope->in_stream); }

static bool may_be_received(int from, const Question *question) {
  for (const Envelope *aside = (Envelope *)set_aside.first; aside; aside = envelope_after(aside))
    if (aside->sender == from && aside->heading.serial == serial_in(question)) return false;
  const Envelope *first = matching_first(address_in(question));
  return !first || first->heading.serial > serial_in(question);
}

// A held sender's message may have gone to a wildcard receive, about which only the library can tell.
static void look_after_held_senders(void) {
  if (!__atomic_load_n(&awaiting_receipt.first, __ATOMIC_RELAXED)) return;
  channel_lock();
  if (awaiting_receipt.first) {
    Envelope *envelope = RECORD_OF(awaiting_receipt.first, Envelope, awaiting_receipt);
    list_remove(&awaiting_receipt, &envelope->awaiting_receipt);
    list_append(&awaiting_receipt, &envelope->awaiting_receipt);
    Stream *stream = find_stream(envelope->heading.address);
    bool is_left = settle(stream) && awaiting_receipt.last == &envelope->awaiting_receipt;
    if (is_left && (dismissing || given_up)) send_receipt(envelope, given_up);
  }
  channel_unlock();
}

void matching_dismiss_senders(bool dismiss) { dismissing = dismiss; }

__attribute__((constructor)) static void serve_senders(void) {
  wait_answer_with(QUESTION_RECEIVED, may_be_received);
  wait_set_chore(look_after_held_senders);
}
