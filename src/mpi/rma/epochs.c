#include "mpi/rma/epochs.h"
#include "mpi/ordering/flags.h"
#include "mpi/rma/forwarding.h"

static StackId first_lock(const Window *window) {
  for (const Peer *peer = window->locks ? window->used : NULL; peer; peer = peer->next)
    if (peer->lock) return peer->locked;
  return 0;
}

bool epochs_are_closed(const Window *window, unsigned epochs, Finding *finding) {
  const struct {
    OpenEpochs epoch;
    StackId opened;
    FunctionId opener, closer;
  } all[] = {
      {OPEN_FENCE, window->first_in_fence, ID_MPI_Win_fence, ID_MPI_Win_fence},
      {OPEN_ACCESS, window->started, ID_MPI_Win_start, ID_MPI_Win_complete},
      {OPEN_EXPOSURE, window->posted, ID_MPI_Win_post, ID_MPI_Win_wait},
      {OPEN_LOCK, epochs & OPEN_LOCK ? first_lock(window) : 0, ID_MPI_Win_lock, ID_MPI_Win_unlock},
      {OPEN_LOCK_ALL, window->locked_all, ID_MPI_Win_lock_all, ID_MPI_Win_unlock_all},
  };
  for (size_t i = 0; i < COUNT_OF(all); i++) {
    if (!(epochs & all[i].epoch) || !all[i].opened) continue;
    *finding = (Finding){.fault = FAULT_EPOCH_STILL_OPEN,
                         .texts = {[1] = function_names[all[i].opener], function_names[all[i].closer]}};
    if (all[i].epoch == OPEN_FENCE) rs_relate(finding, (Related){.label = LABEL_NOT_COMPLETED, .stack = all[i].opened});
    rs_relate(finding, (Related){.label = LABEL_EPOCH_OPENED,
                                 .stack = all[i].epoch == OPEN_FENCE ? window->last_fence : all[i].opened});
    return false;
  }
  return true;
}

int refuse_call(Call *call, Finding *finding) {
  channel_unlock();
  call_raise_recoverable(call, finding);
  return call_real(call);
}

void check_no_store(Window *window, Call *call) {
  StackId store = window_memory_take_store(window->memory);
  if (store && has_arg(call, ARG_assert) && arg(call, ARG_assert) & MPI_MODE_NOSTORE)
    RAISE(call, FALSE_NOSTORE, .related = {{.label = LABEL_STORED, .stack = store}});
}

static void end_list(Window *window, Peer *peer, Records *records, bool ends_now) {
  if (!records->count) return;
  // The owner's next access to those bytes comes after them, and must not hide behind one that came before.
  if (is_addressable(peer)) watch_end_segment();
  Timestamp end = thread_tick();
  flags_show(end);
  for (size_t i = 0; i < records->count; i++) {
    Record *record = &records->items[i];
    record->when.end = ends_now ? end : (Timestamp){0};
    record->when.fence = window->fences;
    if (!record->when.published.time) target_clocks_note_access();
  }
  forward_later(window, peer, records);
}

void end_fetches(Window *window, Peer *peer, PendingAtOrigin *pending) {
  end_list(window, peer, &pending->fetches, true);
}

void end_records(Window *window, Peer *peer, Ending ending) {
  end_fetches(window, peer, &peer->pending);
  operations_end_fetches(window, peer);
  if (ending != END_FETCHES) end_list(window, peer, &peer->updates, ending == END_ALL);
}

void release_buffers(Peer *peer, Call *call) {
  ownership_release(&peer->pending.owned, call);
  peer->pending.last_source = (Buffer){0};
  operations_release(peer, call);
}
