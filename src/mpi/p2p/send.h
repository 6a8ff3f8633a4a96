// send.h: the sending side of a message, in every mode.
#pragma once
#include "mpi/deadlock/skipped.h"
#include "mpi/p2p/header.h"
#include "mpi/requests/request.h"

typedef enum { SEND_STANDARD, SEND_SYNCHRONOUS, SEND_BUFFERED, SEND_READY } SendMode; // a row's VARIANT

// An ack that has not come yet.
typedef struct {
  Keyed by_serial;
  int receiver;
  bool awaited;
  Precondition precondition; // of the receive, once the ack has come
} Expectation;

typedef struct {
  Request request;
  Buffer buffer;
  SendMode mode;
  FunctionId function;
  Envelope envelope; // the context is 0 if the message has no header
  int destination;   // a rank of the communicator
  uint64_t serial;
  bool retracted, may_be_held;
  Expectation ack;
  void *receiver_clock;
  size_t receiver_clock_size;
} Send;

extern const RequestKind send_kind;

// Fills in all but `request` from the call's arguments. The tag is ARG_tag or ARG_sendtag.
void send_prepare(Send *send, Call *call, SendMode mode);   // all but its request and its buffer
void send_announce(Send *send, Call *call, unsigned flags); // posts its header; needs the lock
// Announces it, and gives the library `data` to send, with the handle going to send->request. Needs the lock.
int send_begin(Send *send, Call *call, const void *data, Word count, MPI_Datatype datatype);
int send_finish(Send *send, Call *call); // for one that the program has no handle of; waits for it

int send_message(Call *call); // BY, for blocking, nonblocking and persistent sends
Handler take_ack;
