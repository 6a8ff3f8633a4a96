// readiness.h: whether a call that waits for requests may go to the library yet, and whom it waits for until then.
#pragma once
#include "mpi/requests/request.h"

typedef struct {
  Wait wait;
  Request *const *requests; // NULL, inactive and opaque ones are passed over
  int count;
  bool any; // one of them is enough
  int first_unfinished, first_held;
  int first_opaque; // that the library has yet to complete; the caller moves it
  int first_count;  // for requests_poll_first
} RequestWait;

void request_wait_init(RequestWait *wait, Call *call, Request *const *requests, int count);
Progress requests_poll_all(Wait *wait); // what that sets as its Wait.poll

static inline bool request_is_pending(const Request *request) { return request && request->active; }
static inline bool request_is_opaque(const Request *request) { return request->kind->is_opaque; }

// These need the lock.
bool request_is_barred(Request *request); // its kind knows that it is not complete
bool request_is_held(RequestWait *wait, Request *request);
Progress requests_poll_first(Wait *wait); // over once the first few are finished, even if they are held
bool requests_have_succeeded(Request *const *requests, int count); // and none is held; needs the lock
