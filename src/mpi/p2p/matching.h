// matching.h: pairs headers with receives exactly as the library pairs their messages. All of it needs the lock.
//
// Messages of one envelope are received in the order in which they were sent, and each goes to the receive that was
// posted first of those that fit. Only which message a wildcard took, and whether a cancel was in time, has to be
// learnt from the library.
#pragma once
#include "mpi/deadlock/skipped.h"
#include "mpi/ordering/clock.h"
#include "mpi/ordering/file_clock.h"
#include "mpi/p2p/header.h"
#include "mpi/requests/request.h"

typedef struct {
  Link in_queue, awaiting_ack;
  int sender; // a world rank
  Precondition precondition;
  size_t size;
  Header header;
  char tail[];
} ArrivedHeader;

static inline Range arrival_clock(const ArrivedHeader *arrival) {
  const size_t *size = (const size_t *)arrival->tail;
  return arrival->header.has_clock ? range_at(size + 1, *size) : range_at(size, 0);
}

static inline Undefined arrival_undefined(const ArrivedHeader *arrival) {
  uintptr_t start = range_end(arrival_clock(arrival));
  return (Undefined){(void *)start, (uintptr_t)&arrival->header + arrival->size - start};
}

static inline void arrival_acquire_clock(const ArrivedHeader *arrival) {
  if (arrival->header.has_clock) clock_acquire((const void *)arrival_clock(arrival).start, arrival_clock(arrival).size);
  file_clock_hear(arrival->sender, arrival->header.serial);
}

void arrival_free(ArrivedHeader *arrival); // takes NULL too, and the lock

static inline StackId arrival_stack(const ArrivedHeader *arrival) {
  return channel_stack_from(arrival->sender, arrival->header.stack);
}

static inline Related arrival_origin(const ArrivedHeader *arrival) {
  return (Related){LABEL_SENT_BY, arrival_stack(arrival), true, arrival->sender,
                   .text = function_names[arrival->header.function]};
}

typedef struct MatchQueue MatchQueue;
typedef struct PostedReceive PostedReceive;
typedef struct Wildcard Wildcard;
struct PostedReceive {
  Request request;
  Envelope envelope;
  void (*paired)(PostedReceive *posting); // may be NULL
  ArrivedHeader *arrival;                 // once paired; for arrival_free
  Wildcard *wildcard;                     // see wildcards.h
  // Private to matching.c.
  MatchQueue *queue; // NULL unless it is posted and unpaired
  Link in_queue;
  uint64_t order;
  Precondition precondition;
};

void matching_post(PostedReceive *posting); // just after the library has been given the receive
// For skipped.h: a receive or probe that asked for `wanted`, under its `own` precondition, has found this message.
void matching_note_match(const ArrivedHeader *arrival, Envelope wanted, Precondition own);
uint64_t matching_next_order(void); // that a receive gets if it is posted now
void matching_withdraw(PostedReceive *posting);
bool matching_may_have_message(const PostedReceive *posting); // false only if the library cannot have completed it
// Pairs or withdraws it, if enough is known by now, and says whether it is no longer posted.
bool matching_resolve(PostedReceive *posting);

// Pairs all that can be. Returns whether the receives and headers that are left are sure not to fit each other.
bool matching_is_settled(void);
const ArrivedHeader *matching_first(Envelope envelope); // the next one for a receive from that exact envelope, or NULL
// Visits the first unpaired header of each envelope, until the visitor returns true; then returns that header.
const ArrivedHeader *matching_find(bool (*visit)(const ArrivedHeader *arrival, const void *context),
                                   const void *context);
static inline const ArrivedHeader *arrival_after(const ArrivedHeader *arrival) {
  return (const ArrivedHeader *)arrival->in_queue.later;
}

// A matched probe has paired the header, yet its sender may have to wait until the message is received.
void matching_set_aside(ArrivedHeader *arrival);
void matching_take_up(ArrivedHeader *arrival);

// After this, pairs may be wrong: nothing is paired any more, and the report is incomplete.
void matching_give_up(const char *why);
void matching_dismiss_senders(bool dismiss); // if so, no sender is held for a message that has no receive

Handler take_header;
Handler take_retraction;
Answerer may_be_received;
void matching_serve_held_senders(void); // without the lock
