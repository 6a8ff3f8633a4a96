// matching.h: pairs envelopes with receives exactly as the library pairs their messages. All of it needs the lock.
//
// Messages of one address are received in the order in which they were sent, and each goes to the receive that was
// posted first of those that fit. Only which message a wildcard took, and whether a cancel was in time, has to be
// learnt from the library.
#pragma once
#include "mpi/messages/envelope.h"
#include "mpi/requests/request.h"

typedef struct {
  Link in_stream, awaiting_receipt;
  int sender; // a world rank
  size_t size;
  Heading heading;
  char tail[];
} Envelope;

static inline StackId envelope_stack(const Envelope *envelope) {
  return channel_stack_from(envelope->sender, envelope->heading.stack);
}

static inline Related envelope_origin(const Envelope *envelope) {
  return (Related){LABEL_SENT_BY, envelope_stack(envelope), true, envelope->sender,
                   .text = function_names[envelope->heading.function]};
}

typedef struct Stream Stream;
typedef struct Posting Posting;
struct Posting {
  Request request;
  Address address;
  void (*paired)(Posting *posting); // may be NULL
  Envelope *envelope;               // once paired; for rs_private_free
  // Private to matching.c.
  Stream *stream; // NULL unless it is posted and unpaired
  Link in_stream;
  uint64_t order;
};

void matching_post(Posting *posting); // just after the library has been given the receive
void matching_withdraw(Posting *posting);
bool matching_may_have_message(const Posting *posting); // false only if the library cannot have completed it
// Pairs or withdraws it, if enough is known by now, and says whether it is no longer posted.
bool matching_resolve(Posting *posting);

// Pairs all that can be. Returns whether the receives and envelopes that are left are sure not to fit each other.
bool matching_is_settled(void);
const Envelope *matching_first(Address address); // the next one for a receive from that exact address, or NULL
// Visits the first unpaired envelope of each address, until the visitor returns true; then returns that envelope.
const Envelope *matching_find(bool (*visit)(const Envelope *envelope, const void *context), const void *context);
static inline const Envelope *envelope_after(const Envelope *envelope) {
  return (const Envelope *)envelope->in_stream.later;
}

// A matched probe has paired the envelope, yet its sender may have to wait until the message is received.
void matching_set_aside(Envelope *envelope);
void matching_take_up(Envelope *envelope);

// After this, pairs may be wrong: nothing is paired any more, and the report is incomplete.
void matching_give_up(const char *why);
void matching_dismiss_senders(bool dismiss); // if so, no sender is held for a message that has no receive
