#include "mpi/requests/generalized.h"
#include "mpi/requests/request.h"

static Progress foresee(Request *request) { return request->done ? PROGRESS_OVER : PROGRESS_BLOCKED; }

static const RequestKind generalized_kind = {
    .may_be_freed = true, .may_be_cancelled = true, .keeps_handle = true, .foresee = foresee};

int start_generalized(Call *call) {
  Request *request = request_new(call, &generalized_kind, sizeof *request);
  return request_issue(call, request, call_real(call));
}

int start_with_poll_and_wait(Call *call) {
  static const RequestKind kind = {
      .may_be_freed = true, .may_be_cancelled = true, .is_opaque = true, .has_wait_callback = true};
  Request *request = request_new(call, &kind, sizeof *request);
  return request_issue(call, request, call_real(call));
}

void note_generalized_complete(Call *call) {
  channel_lock();
  Request *request = request_find(ARG_AS(MPI_Request, call, ARG_request));
  if (request && request->kind == &generalized_kind) request->done = true;
  channel_unlock();
}
