#include "mpi/requests/registry.h"
#include "base/pool.h"
#include "mpi/core/errors.h"
#include "mpi/requests/alias.h"
#include <string.h>

enum { MPICH_KIND_BITS = 0x3c000000, MPICH_STORAGE_SHIFT = 30, SIZE_STEP = 32, SIZE_CLASSES = 32 };

static Pool pools[SIZE_CLASSES];
static const RequestKind plain_kind = {.may_be_freed = true, .may_be_cancelled = true, .is_opaque = true};

Request *request_find(MPI_Request handle) {
  channel_lock();
  const RequestEntry *entry = entry_find(handle);
  Request *request = entry ? entry->request : NULL;
  channel_unlock();
  return request;
}

bool requests_any_active(void) {
  EACH_IN_TABLE(RequestEntry, entry, &entries) {
    if (entry->request && entry->request->active) return true;
  }
  return false;
}

Related request_origin(const Request *request) {
  return (Related){.label = LABEL_REQUEST_MADE, .stack = request->made, .text = request->made_by};
}

// ---- Making ----

void request_begin(Request *request, Call *call, const RequestKind *kind) {
  request->kind = kind ? kind : &plain_kind;
  request->scope = call->scope;
  request->made_by = call_name(call);
  request->made = request->started = call_stack(call);
  request->handle = MPI_REQUEST_NULL;
  request->persistent = call_is(call, TRAIT_PERSISTENT);
  request->active = !request->persistent;
}

// That is no fault yet, since the program may have kept a copy of the handle.
__attribute__((noinline)) static void note_overwriting(const MPI_Request *variable, StackId stack) {
  Request *earlier = request_find(*variable);
  if (earlier && earlier->variable == variable) earlier->overwritten = stack;
}

inline Request *request_new(Call *call, const RequestKind *kind, size_t size) {
  size_t size_class = round_up(size, SIZE_STEP) / SIZE_STEP;
  CHECK(size_class < SIZE_CLASSES);
  const MPI_Request *variable = arg_pointer(call, ARG_request);
  call_stack(call);
  channel_lock();
  Request *request = pool_take(&pools[size_class], size_class * SIZE_STEP);
  if (*variable != MPI_REQUEST_NULL) note_overwriting(variable, call->stack);
  channel_unlock();
  for (size_t i = 0; i < size_class; i++) memset((char *)request + i * SIZE_STEP, 0, SIZE_STEP);
  request_begin(request, call, kind);
  request->size_class = (uint8_t)size_class;
  request->variable = variable;
  if (request->scope) handle_hold(request->scope);
  return request;
}

// If the entry is still taken, another thread's call has freed its handle in the library and not yet come back.
static void enter(Request *request, RequestEntry *entry) {
  entry->request = request;
  request->entry = entry;
  request->alias = entry_handle(entry);
}

inline int request_issue(Call *call, Request *request, int code) {
  MPI_Request *variable = arg_pointer(call, ARG_request);
  if (UNLIKELY(code != MPI_SUCCESS || *variable == MPI_REQUEST_NULL)) {
    request_destroy(request);
    return code;
  }
  channel_lock();
  request->handle = *variable;
  bool keeps_handle = request->kind->is_opaque || request->kind->keeps_handle;
  enter(request, keeps_handle ? entry_of_library(request->handle) : alias_take());
  *variable = request->alias;
  channel_unlock();
  return code;
}

int issue_plain_request(Call *call) {
  Request *request = request_new(call, NULL, sizeof *request);
  return request_issue(call, request, call_real(call));
}

// ---- Using ----

bool request_poll(Request *request) {
  if (request->done || request->in_library || request->kind->is_opaque) return request->done;
  // MPICH reports the operation's error here, and again in the call that completes it, which is the one that counts.
  Call *call = call_current();
  int done = 0, fatal_error = call->fatal_error;
  int code = REAL(MPI_Request_get_status)(request->handle, &done, &request->status);
  call->fatal_error = fatal_error;
  request->status.MPI_ERROR = code;
  return request->done = done || code != MPI_SUCCESS;
}

// Whether a function that ranksan has no row for may have made it.
static bool is_plausible(const Call *call, MPI_Request handle) {
  uintptr_t value = (uintptr_t)handle;
  if (sizeof handle == sizeof(int))
    return !((value ^ (uintptr_t)MPI_REQUEST_NULL) & MPICH_KIND_BITS) && (uint32_t)value >> MPICH_STORAGE_SHIFT;
  if (LIBRARY_HAS_STANDARD_ABI) return false; // it has no extensions
  // Open MPI's requests lie in its own heap blocks, and begin with a pointer to their class, which is static.
  Range head = {value, sizeof(void *)};
  return value && rs_addressable_prefix(head, false, &call->site) == head.size &&
         rs_place_of(value, &call->site).kind != PLACE_STATIC &&
         rs_place_of(*(uintptr_t *)value, &call->site).kind == PLACE_STATIC;
}

Request *request_check(Call *call, MPI_Request handle) {
  const RequestEntry *entry = handle == MPI_REQUEST_NULL ? NULL : entry_find(handle);
  if (entry && entry->request) return entry->request;
  if (entry && entry->ended_by) {
    call_raise_fatal(call, &(Finding){.fault = FAULT_STALE_REQUEST,
                                      .related = {{LABEL_REQUEST_MADE, entry->made, .text = entry->made_by},
                                                  {LABEL_REQUEST_ENDED, entry->ended, .text = entry->ended_by}}});
  } else if (handle != MPI_REQUEST_NULL && !is_plausible(call, handle)) {
    RAISE_RECOVERABLE(call, INVALID_REQUEST,
                      .numbers = {sizeof handle == sizeof(int) ? (uint32_t)(Word)handle : (Word)handle});
  }
  return NULL;
}

Request *request_require(Call *call, MPI_Request handle) {
  if (handle == MPI_REQUEST_NULL) RAISE_RECOVERABLE(call, NULL_REQUEST);
  return request_check(call, handle);
}

void request_deliver(Request *request, Call *call) {
  if (request->delivered) return;
  request->delivered = true;
  bool intact = !request->owned || ownership_release(&request->owned, call);
  if (request->kind->completed) request->kind->completed(request, call, &request->status, intact);
}

// ---- Ending ----

void request_rekey(Request *request, MPI_Request handle) {
  if (request->alias == request->handle) { // the library may hand that one out again
    request->entry->request = NULL;
    enter(request, alias_take());
  }
  request->handle = handle;
}

void request_forget(Request *request, Call *call) {
  RequestEntry *entry = request->entry;
  if (request->alias != request->handle) alias_give_back(entry);
  if (entry->request != request) return;
  entry->request = NULL;
  entry->made_by = request->made_by, entry->made = request->made;
  entry->ended_by = call_name(call), entry->ended = call_stack(call);
}

void request_destroy(Request *request) {
  if (request->owned) ownership_release(&request->owned, NULL);
  if (request->kind->destroy) request->kind->destroy(request);
  if (request->scope) handle_drop(request->scope);
  channel_lock();
  pool_give(&pools[request->size_class], request);
  channel_unlock();
}

// A Fortran binding may pass a variable of its own, which says nothing about the program's.
static bool was_overwritten(const Request *request) {
  const CodeRef *frames;
  return request->overwritten && rs_stack_frames(request->made, &frames) && rs_role_of(*frames) != MODULE_MPI_BINDING;
}

static void report_leak(Request *request) {
  Finding finding = {.fault = request->active ? FAULT_REQUEST_PENDING : FAULT_REQUEST_NOT_FREED,
                     .stack = request->made,
                     .texts = {request->made_by}};
  if (request->active && request->delivered) finding.fault = FAULT_REQUEST_ONLY_INSPECTED;
  if (request->active && request->persistent)
    rs_relate(&finding, (Related){LABEL_STARTED_BY, .stack = request->started});
  if (was_overwritten(request)) {
    if (finding.fault == FAULT_REQUEST_PENDING) finding.fault = FAULT_REQUEST_OVERWRITTEN;
    rs_relate(&finding, (Related){LABEL_REQUEST_OVERWRITTEN, .stack = request->overwritten});
  }
  rs_raise(&finding);
  world.has_leftovers = true;
  if (request->owned) ownership_release(&request->owned, NULL);
}

void report_leaked_requests(void) {
  EACH_IN_TABLE(RequestEntry, entry, &entries) {
    if (entry->request) report_leak(entry->request);
  }
  entries_free();
}
