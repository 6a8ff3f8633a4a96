// Starting, cancelling and freeing requests.
#include "mpi/requests/registry.h"

enum { ORPHANS_PER_FREE = 2 };

// The buffers of a request that was freed while active.
typedef struct {
  Owned *owned;
  StackId receive_freed; // 0 for a send
  Related origin;
} Lingering;

static List orphans; // freed by the program while active, and still needed
static Lingering *lingering;
static size_t lingering_count;

static void refuse(Call *call, Fault fault, const Request *request) {
  call_raise_recoverable(
      call, &(Finding){.fault = fault, .texts = {[1] = request->made_by}, .related = {request_origin(request)}});
}

// ---- Starting ----

static void check_startable(Call *call, MPI_Request handle) {
  const Request *request = request_require(call, handle);
  if (request && !request->persistent) refuse(call, FAULT_START_NOT_PERSISTENT, request);
  else if (request && request->active)
    RAISE_RECOVERABLE(call, START_ACTIVE, .related = {{LABEL_STARTED_BY, request->started}, request_origin(request)});
}

static int start(Call *call, MPI_Request *handle) {
  check_startable(call, *handle);
  Request *request = call->rejected ? NULL : request_find(*handle);
  if (!request) return REAL(MPI_Start)(handle);
  request->started = call_stack(call);
  request->done = request->delivered = request->cancelled = false;
  if (request->kind->start) request->kind->start(request, call);
  MPI_Request started = request->handle;
  int code = REAL(MPI_Start)(&started);
  if (started != request->handle) request_rekey(request, started); // Open MPI may replace a request that it still uses
  *handle = request->alias;
  request->active = code == MPI_SUCCESS;
  if (request->kind->started) request->kind->started(request, call, code);
  if (!request->active && request->owned) ownership_release(&request->owned, NULL);
  return code;
}

// One at a time, since the order in which the library starts them decides which message matches which receive.
int start_requests(Call *call) {
  bool single = has_arg(call, ARG_request);
  MPI_Request *handles = arg_pointer(call, single ? ARG_request : ARG_requests);
  int code = MPI_SUCCESS;
  channel_serve_briefly(true);
  channel_lock();
  for (Word i = 0; i < (single ? 1 : arg(call, ARG_count)) && code == MPI_SUCCESS; i++) code = start(call, &handles[i]);
  channel_unlock();
  return code;
}

// ---- Cancelling ----

int cancel_request(Call *call) {
  channel_lock();
  Request *request = request_require(call, *ARG_AS(MPI_Request *, call, ARG_request));
  if (request && !request->kind->may_be_cancelled) refuse(call, FAULT_CANNOT_CANCEL, request);
  bool tracked = request && request->active && !call->rejected;
  bool in_time = !tracked || !request->kind->cancel || request->kind->cancel(request);
  if (tracked) request->cancelled = true;
  MPI_Request handle = request ? request->handle : MPI_REQUEST_NULL; // not its alias
  if (request) set_arg(call, ARG_request, (Word)&handle);
  channel_unlock();
  return in_time ? call_real(call) : MPI_SUCCESS;
}

// ---- Freeing ----

// A program can learn that a freed request is complete only from some later call, so its buffers stay owned until then.
static void let_buffers_linger(Request *request, Call *call, bool receives) {
  channel_lock();
  lingering = with_room(lingering, lingering_count, sizeof *lingering);
  lingering[lingering_count++] = (Lingering){request->owned, receives ? call_stack(call) : 0, request_origin(request)};
  request->owned = NULL;
  channel_unlock();
}

__attribute__((noinline)) static void release_lingering(Call *call) {
  if (call->contract->id == ID_MPI_Request_free || call_is(call, TRAIT_NO_CODE)) return;
  channel_lock();
  while (lingering_count) {
    Lingering *last = &lingering[--lingering_count];
    ownership_release(&last->owned, NULL);
    if (last->receive_freed && call->contract->id == ID_MPI_Finalize)
      rs_raise(&(Finding){.fault = FAULT_RECEIVE_FREED, .stack = last->receive_freed, .related = {last->origin}});
  }
  channel_unlock();
}

void release_buffers_of_freed_requests(Call *call) {
  if (UNLIKELY(__atomic_load_n(&lingering_count, __ATOMIC_RELAXED))) release_lingering(call);
}

static int bury(Request *request) {
  int code = REAL(MPI_Request_free)(&request->handle);
  request_destroy(request);
  return code;
}

// Looks at a few each time that one is added, which keeps their number down to those that are really pending.
static void reap_orphans(Call *call) {
  for (int i = 0; i < ORPHANS_PER_FREE; i++) {
    channel_lock();
    Request *orphan = orphans.first ? RECORD_OF(orphans.first, Request, link) : NULL;
    bool done = orphan && request_poll(orphan);
    if (orphan) list_remove(&orphans, &orphan->link);
    if (orphan && !done) list_append(&orphans, &orphan->link);
    channel_unlock();
    if (!done) continue;
    if (orphan->kind->completed) orphan->kind->completed(orphan, call, &orphan->status, false);
    bury(orphan);
  }
}

int free_request(Call *call) {
  MPI_Request *handle = arg_pointer(call, ARG_request);
  channel_lock();
  Request *request = request_require(call, *handle);
  bool pending = request && request->active && !request->delivered;
  if (pending && !request->kind->may_be_freed) refuse(call, FAULT_CANNOT_FREE_ACTIVE, request);
  if (request && !call->rejected) request_forget(request, call);
  channel_unlock();
  if (!request || call->rejected) return call_real(call);

  bool is_needed = pending && request->kind->abandon && request->kind->abandon(request);
  if (request->owned && !request->cancelled) let_buffers_linger(request, call, is_needed);
  if (request->owned) ownership_release(&request->owned, NULL);
  *handle = MPI_REQUEST_NULL;
  if (!is_needed) return bury(request);
  request->was_optional = true;
  channel_lock();
  list_append(&orphans, &request->link);
  channel_unlock();
  reap_orphans(call);
  return MPI_SUCCESS;
}

void destroy_freed_requests(void) {
  while (orphans.first) {
    Request *orphan = RECORD_OF(orphans.first, Request, link);
    list_remove(&orphans, &orphan->link);
    bury(orphan);
  }
}
