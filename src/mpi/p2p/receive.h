// receive.h: the receiving side of a message.
#pragma once
#include "mpi/p2p/matching.h"

typedef struct {
  PostedReceive posting; // the context of its envelope is 0 if the message has no header
  Buffer buffer;
  const Members *senders;
  struct PersistentWildcard *kept; // see wildcards.h
  unsigned polls_unasked;
  bool truncated;
} Receive;

extern const RequestKind receive_kind;

// The envelope and its possible senders, from ARG_source, and ARG_tag or ARG_recvtag.
Envelope receive_envelope(Call *call, const Members **senders);
void receive_prepare(Receive *receive, Call *call, Name buffer); // fills in all but the request
void receive_judge(PostedReceive *posting);                      // compares the header with the buffer
void receive_post(Receive *receive);                             // once the library has it; needs the lock
// Gives it to the library, with the handle going to `handle`, and posts it. Needs the lock.
int receive_begin(Receive *receive, Call *call, Name buffer, Name count, Name datatype, MPI_Request *handle);
// For one that the program has no handle of, after requests_await. Fills in the program's status.
int receive_finish(Receive *receive, Call *call);
void receive_await_header(PostedReceive *posting, Call *call); // of a message that the library has matched
// The call has found a message that has a precondition (skipped.h). `request` need only say how it was started.
void receive_record_skipped_wait(Call *call, const ArrivedHeader *arrival, Envelope wanted, const Request *request);
void receive_dependency(Dependencies *dependencies, Envelope envelope, const Members *senders, StackId started);

int receive_message(Call *call); // BY, for blocking, nonblocking and persistent receives
