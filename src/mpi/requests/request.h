// request.h: a record for each request that the program holds. The module whose row made it fills in a RequestKind;
// this one checks the handle's use, waits for it, and releases its buffers.
//
//   Gather *gather = (Gather *)request_new(call, &gather_kind, sizeof(Gather)); // a struct that begins with a Request
//   ownership_take(&gather->request.owned, call, &buffer, ACCESS_WRITE);
//   return request_issue(call, &gather->request, call_real(call));
#pragma once
#include "base/table.h"
#include "mpi/buffers/ownership.h"
#include "mpi/deadlock/wait.h"

typedef struct Request Request;

// Every callback may be NULL. They run without the channel's lock, unless it says otherwise.
typedef struct {
  bool may_be_freed; // MPI_Request_free is legal while it is active
  bool may_be_cancelled;
  // The library may move it on only in a test or a wait, and may call the program back when it is asked about it.
  // So it is never merely looked at.
  bool is_opaque;
  bool keeps_handle;      // the program shows it to the library itself, so it gets no alias
  bool has_wait_callback; // only a wait is sure to move it on
  // MPI_Start is about to start it. Take its buffers here. With the lock held, so that starts keep their order.
  void (*start)(Request *request, Call *call);
  void (*started)(Request *request, Call *call, int code); // the library's answer; still with the lock held
  // PROGRESS_BLOCKED keeps waits and tests from asking the library.
  // PROGRESS_OVER: it is sure to complete. If this is NULL or returns PROGRESS_HELD, the library is asked.
  Progress (*foresee)(Request *request);
  // The library is done with it, and a blocking wait asks whether to stay for the checker's sake. Tests do not ask.
  bool (*holds)(Request *request);
  // As Wait.describe, with the lock held. `added`: the library is done with it. It may add no dependency.
  void (*describe)(Request *request, Dependencies *dependencies, bool added);
  void (*defer)(Request *request, HiddenDeadlock *deadlock); // as Wait.defer
  bool (*cancel)(Request *request); // before MPI_Cancel, with the lock held; false if the library is to be left alone
  // The program frees it while it is active. A receive returns true, to be kept until the library completes it.
  bool (*abandon)(Request *request);
  // It completed in `call`, and its buffers have been released. `intact`: none of them was freed or went out of scope.
  // status->MPI_ERROR is set. It may wait.
  void (*completed)(Request *request, Call *call, const MPI_Status *status, bool intact);
  void (*destroy)(Request *request); // before the record is freed
} RequestKind;

struct Request {
  const RequestKind *kind;
  Owned *owned;        // released when it completes
  Handle *scope;       // call->scope of the call that made it, held
  const char *made_by; // the function
  StackId made;
  StackId started;    // the latest MPI_Start, or else `made`
  MPI_Request handle; // the library's
  bool persistent, active;
  bool cancelled;    // MPI_Cancel was called
  bool tested;       // it is being completed by a test, which is never held
  bool was_optional; // the call that completes it might have returned without it
  bool done;         // the library is known to have completed it, with `status`
  MPI_Status status;
  // Private to src/mpi/requests.
  uint8_t size_class;
  bool delivered;             // `completed` has run, though the program still holds it
  bool in_library;            // a call that may free the handle is in progress
  MPI_Request alias;          // the program's handle
  struct RequestEntry *entry; // of that handle
  const void *variable;
  StackId overwritten;
  uint64_t listed_in;
  Link link;
};

// `size` zeroed bytes. The request is persistent if the row is. A NULL kind is opaque, and may be freed.
Request *request_new(Call *call, const RequestKind *kind, size_t size);
// Takes the result of the library's call, and returns it. On success, records the request under the handle that
// ARG_request points to; otherwise releases its buffers and destroys it.
int request_issue(Call *call, Request *request, int code);
// The record of a live handle, or NULL.
Request *request_find(MPI_Request handle);
bool requests_any_active(void); // of those that the program holds; slow, and needs the lock
// Asks the library whether it is done, and leaves the handle as it is. Needs the lock.
bool request_poll(Request *request);

// ---- For a blocking call, which keeps its requests on the stack and shows the program no handle ----

void request_begin(Request *request, Call *call, const RequestKind *kind);
// Returns once the library can complete each of them at once. It passes over NULL and inactive requests.
void requests_await(Call *call, Request *const *requests, int count);
// For Dependency.started.
static inline StackId request_start_to_show(const Request *request) { return request->variable ? request->started : 0; }
