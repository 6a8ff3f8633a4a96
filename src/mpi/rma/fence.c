// fence.c: MPI_Win_fence.
#include "mpi/collectives/consistency.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/epochs.h"

static void end_epoch(Window *window, Call *call, int assertions) {
  window_memory_check_scope(window->memory);
  check_no_store(window, call);
  if (assertions & MPI_MODE_NOPRECEDE && window->first_in_fence)
    RAISE(call, FALSE_NOPRECEDE, .related = {{.label = LABEL_NOT_COMPLETED, .stack = window->first_in_fence}});
  for (Peer *peer = window->first_in_fence ? window->used : NULL; peer; peer = peer->next)
    end_records(window, peer, END_ALL);
}

static void begin_epoch(Window *window, Call *call, int assertions) {
  window->fences++;
  window->last_fence = call_stack(call);
  window->fenced = !(assertions & MPI_MODE_NOSUCCEED);
  window->first_in_fence = 0;
  if (!(assertions & MPI_MODE_NOPUT)) return;
  if (!window->no_put_fences) window->no_put_fences = NEW(NoPutFence, NO_PUT_FENCES);
  window->no_put_fences[window->fences % NO_PUT_FENCES] = (NoPutFence){window->fences, call_stack(call)};
}

int fence(Call *call) {
  Window *window = window_of(call->scope);
  if (!window) return call_real(call);
  int assertions = (int)arg(call, ARG_assert);
  Finding finding;
  channel_lock();
  if (!epochs_are_closed(window, OPEN_ANY & ~OPEN_FENCE, &finding)) return refuse_call(call, &finding);
  end_epoch(window, call, assertions);
  begin_epoch(window, call, assertions);
  channel_unlock();

  ConsistencyCheck *check = consistency_new(call, window->context, NULL, sizeof *check);
  check->common.detail = (uint64_t)assertions & (MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
  check->detail_fault = FAULT_FENCE_ASSERTIONS_DIFFER;
  check->detail_ends_job = true; // some ranks would skip a barrier that the others wait in
  consistency_reach(check, window->context, call, false, true);
  consistency_drop(check);
  int code = call_real(call);

  channel_lock();
  for (Peer *peer = window->used; peer; peer = peer->next) release_buffers(peer, call);
  channel_unlock();
  return code;
}
