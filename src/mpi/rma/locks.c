// locks.c: passive-target synchronisation: lock, unlock, flush and sync.
//
// A lock orders two epochs only when the later could tell that it came later: it fetched something, or it is on
// memory that the rank reads directly. So which rank won a lock in this run hides as few races as it can.
#include "mpi/ordering/flags.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/epochs.h"
#include "mpi/rma/suspects.h"

// A lock on MPI_PROC_NULL is passed on as it is.
static Window *window_to_check(const Call *call) {
  return has_arg(call, ARG_rank) && arg(call, ARG_rank) == MPI_PROC_NULL ? NULL : window_of(call->scope);
}

// The first of the peers that the call is about, or the one after `peer`.
static Peer *next_named(Window *window, const Call *call, Peer *peer) {
  if (has_arg(call, ARG_rank)) return peer ? NULL : window_peer(window, (int)arg(call, ARG_rank));
  return peer ? peer->next : window->used;
}

static void note_own_epoch(Window *window, bool polls) {
  window_memory_set_epoch(window->memory, lock_on(window, window_peer(window, window->rank)), polls);
}

static void read_lock_clocks(Peer *peer) { target_clocks_acquire(peer, clocks_of_lock(peer)); }

// ---- Locking ----

static bool may_lock(Window *window, const Call *call, Finding *finding) {
  unsigned excluded = OPEN_FENCE | OPEN_ACCESS | OPEN_LOCK_ALL;
  if (!has_arg(call, ARG_rank)) return epochs_are_closed(window, excluded | OPEN_LOCK | OPEN_EXPOSURE, finding);
  const Peer *peer = next_named(window, call, NULL);
  if (!peer->lock)
    return epochs_are_closed(window, excluded | (peer->rank == window->rank ? OPEN_EXPOSURE : 0), finding);
  *finding = (Finding){.fault = FAULT_LOCKED_TWICE,
                       .numbers = {peer->rank},
                       .related = {{.label = LABEL_EPOCH_OPENED, .stack = peer->locked}}};
  return false;
}

static int lock_one(Window *window, Call *call, bool unchecked) {
  int rank = (int)arg(call, ARG_rank);
  bool exclusive = arg(call, ARG_lock_type) == MPI_LOCK_EXCLUSIVE;
  if (!target_lock(window, rank, exclusive, unchecked, call)) RAISE(call, FALSE_NOCHECK_LOCK, .numbers = {rank});
  int code = call_real(call);
  channel_lock();
  Peer *peer = window_peer(window, rank);
  peer->lock = unchecked ? EPOCH_UNCHECKED_LOCK : exclusive ? EPOCH_EXCLUSIVE_LOCK : EPOCH_SHARED_LOCK;
  peer->locks_exclusively = exclusive;
  peer->locked = call_stack(call);
  window->locks++;
  if (rank == window->rank) note_own_epoch(window, false);
  if (is_addressable(peer)) read_lock_clocks(peer);
  channel_unlock();
  return code;
}

static int lock_all(Window *window, Call *call, bool unchecked) {
  for (int rank = 0; rank < window->size && !unchecked; rank++) target_lock(window, rank, false, false, call);
  int code = call_real(call);
  channel_lock();
  window->locked_all = call_stack(call);
  window->lock_of_all = unchecked ? EPOCH_UNCHECKED_LOCK : EPOCH_SHARED_LOCK;
  note_own_epoch(window, false);
  for (Peer *peer = is_shared(window) ? window->used : NULL; peer; peer = peer->next) read_lock_clocks(peer);
  read_lock_clocks(window_peer(window, window->rank));
  channel_unlock();
  return code;
}

int lock_window(Call *call) {
  Window *window = window_to_check(call);
  if (!window) return call_real(call);
  Finding finding;
  channel_lock();
  if (!may_lock(window, call, &finding)) return refuse_call(call, &finding);
  window_memory_check_scope(window->memory);
  channel_unlock();
  bool unchecked = arg(call, ARG_assert) & MPI_MODE_NOCHECK;
  return has_arg(call, ARG_rank) ? lock_one(window, call, unchecked) : lock_all(window, call, unchecked);
}

// ---- Completing ----

static void complete_at(Window *window, Peer *peer, Call *call, Ending ending) {
  end_records(window, peer, ending);
  release_buffers(peer, call);
  unsigned clocks = peer->pending.clocks;
  peer->pending.clocks = 0;
  target_clocks_acquire(peer, clocks);
}

static int refuse_unlocked(Call *call) {
  bool is_for_one = has_arg(call, ARG_rank);
  return refuse_call(call, &(Finding){.fault = is_for_one ? FAULT_NOT_LOCKED : FAULT_EPOCH_NOT_OPEN,
                                      .numbers = {is_for_one ? arg(call, ARG_rank) : 0},
                                      .texts = {[1] = function_names[ID_MPI_Win_lock_all]}});
}

// The checker's lock is held until the clock is out, and the next holder reads it only once it has that lock.
static void unlock_at(Window *window, Peer *peer, Call *call) {
  complete_at(window, peer, call, END_ALL);
  target_clocks_release(peer, peer->locks_exclusively ? CLOCK_OF_EXCLUSIVE_LOCKS : CLOCK_OF_SHARED_LOCKS);
  if (peer->lock) {
    target_unlock(window, peer->rank, peer->locks_exclusively);
    CHECK(window->locks > 0);
    window->locks--;
  }
  peer->lock = EPOCH_NONE;
  peer->locks_exclusively = false;
  peer->clocks.acquired = 0;
}

int unlock_window(Call *call) {
  Window *window = window_to_check(call);
  if (!window) return call_real(call);
  bool is_for_one = has_arg(call, ARG_rank);
  channel_lock();
  if (is_for_one ? !next_named(window, call, NULL)->lock : !window->locked_all) return refuse_unlocked(call);
  channel_unlock();
  int code = call_real(call);
  channel_lock();
  // All end before any is published, so that one version of the clock serves for all.
  for (Peer *peer = NULL; !is_for_one && (peer = next_named(window, call, peer));)
    complete_at(window, peer, call, END_ALL);
  for (Peer *peer = NULL; (peer = next_named(window, call, peer));) unlock_at(window, peer, call);
  if (!is_for_one) {
    for (int rank = 0; rank < window->size && window->lock_of_all == EPOCH_SHARED_LOCK; rank++)
      target_unlock(window, rank, false);
    window->locked_all = 0;
  }
  if (!is_for_one || arg(call, ARG_rank) == window->rank) note_own_epoch(window, false);
  check_no_store(window, call);
  channel_unlock();
  channel_serve();
  return code;
}

int flush_window(Call *call) {
  Window *window = window_to_check(call);
  if (!window) return call_real(call);
  channel_lock();
  bool is_locked = has_arg(call, ARG_rank) ? next_named(window, call, NULL)->lock != EPOCH_NONE : window->locks > 0;
  if (!is_locked && !window->locked_all) return refuse_unlocked(call);
  channel_unlock();
  int code = call_real(call);
  channel_lock();
  for (Peer *peer = NULL; (peer = next_named(window, call, peer));)
    complete_at(window, peer, call, call->contract->variant == FLUSH_FULLY ? END_ALL : END_FETCHES);
  channel_unlock();
  channel_serve();
  return code;
}

// The owner may be polling for an atomic update, and so learn all that its origin knew.
int sync_window(Call *call) {
  Window *window = window_to_check(call);
  int code = call_real(call);
  if (!window) return code;
  channel_lock();
  Peer *own = window_peer(window, window->rank);
  check_no_store(window, call);
  if (lock_on(window, own)) {
    note_own_epoch(window, true);
    target_clocks_acquire(own, 1U << CLOCK_OF_ATOMICS);
  }
  // A flag that this rank has reset must be watched again. If flags are not seen, this call stands for reading one.
  if (is_shared(window)) watch_end_segment();
  if (flags.shown && !flags_are_seen()) flags_note_read();
  if (UNLIKELY(rs_nans_unfollowed)) suspects_tell();
  channel_unlock();
  channel_serve();
  return code;
}
