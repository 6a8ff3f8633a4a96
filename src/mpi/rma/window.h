// window.h: what this rank knows of a window: its epochs, and its dealings with each other rank through it.
// The channel's lock guards all of it.
#pragma once
#include "base/table.h"
#include "mpi/buffers/ownership.h"
#include "mpi/rma/races/window_memory.h"
#include "mpi/rma/target_state.h"

// What one-sided calls leave to be done at the origin. A fetch is complete at its target too by then.
typedef struct {
  Owned *owned;
  Buffer last_source; // the latest that `owned` took for reading
  Records fetches;
  unsigned clocks; // a bit for each TargetClock that the fetches acquire
} PendingAtOrigin;

typedef struct Operation Operation; // a call with a request of its own

// A post or a complete of the other rank, which this one has yet to match.
typedef struct {
  bool present;
  int assertions;
  StackId stack;
  Timestamp timestamp; // the segment that the call ended
  VectorClock *clock;
} Notification;

// Records on their way to one target, or from one origin.
typedef struct {
  Link link; // among the peers whose outbox is due
  bool is_due;
  Records outbox;      // complete, and not yet sent
  uint64_t records;    // so far
  uint32_t recent[16]; // hashes of their footprints
  uint32_t batches_sent, batch_asked, batches_acknowledged;
  size_t largest_sent, largest_received; // the most records that one call has completed
} Forwarding;

struct Peer {
  Window *window;
  int rank; // in the window
  Peer *next;
  Epoch lock;
  StackId locked;
  bool locks_exclusively, is_accessed, is_exposed_to;
  StackId no_put_post; // its post, if that asserted MPI_MODE_NOPUT for this access epoch
  Notification post, complete;

  PendingAtOrigin pending;
  List operations;
  Records updates; // pending at the target
  Forwarding forwarding;
  ExportedWords block; // see target_state.h
  TargetClocks clocks;
  Attachments *attachments;
  WindowMemory *part; // of a shared window, as this rank sees it
};

// What each rank tells the others when the window is made.
typedef struct {
  int64_t size, unit;
  uint64_t heap;
  ExportedAddress block, shown_times; // the latter only in a shared window
} WindowPart;

// A fence that asserted MPI_MODE_NOPUT. Records may come some fences late.
typedef struct {
  uint32_t fence;
  StackId stack;
} NoPutFence;
enum { NO_PUT_FENCES = 512 };

struct Window {
  Keyed by_id;
  Link in_all, in_active;
  bool is_active; // this rank may have records that their targets lack
  Handle *handle;
  CollectiveContext *context;
  int rank, size;
  int flavor;
  WindowPart *parts;  // by rank
  Range allocated[2]; // by the library: this rank's part, and all that it can address of a shared window
  WindowMemory *memory;
  ExportedHeap *heap;
  Peer **peers;    // by rank, made on first use
  Peer *used;      // those that exist
  Records exposed; // other ranks' updates, which the next MPI_Win_wait completes

  // Each epoch is the call that opened it, or 0.
  StackId started, posted, locked_all;
  bool fenced; // the last fence may have opened an epoch
  Epoch lock_of_all;
  int locks;
  uint32_t fences;
  StackId last_fence, first_in_fence; // the first call of the present fence epoch
  NoPutFence *no_put_fences;          // NULL until the first
  uint32_t suspects_told;             // how many of this rank's the others know (suspects.h)
};

// NULL for a window whose ranks are not all checked.
static inline Window *window_of(const Handle *handle) { return handle ? handle->window : NULL; }
Window *window_find(uint64_t id);
Window *window_after(const Window *window); // the oldest for NULL
extern uint64_t windows_made;
Peer *window_add_peer(Window *window, int rank);
static inline Peer *window_peer(Window *window, int rank) {
  CHECK(rank >= 0 && rank < window->size);
  return window->peers[rank] ? window->peers[rank] : window_add_peer(window, rank);
}
static inline int peer_world_rank(const Window *window, const Peer *peer) {
  return context_world_rank(window->context, peer->rank);
}
static inline Epoch lock_on(const Window *window, const Peer *peer) {
  return window->locked_all ? window->lock_of_all : peer->lock;
}
// The target's clocks, as bits, of the locks that this rank's lock on the peer has waited for.
static inline unsigned clocks_of_lock(const Peer *peer) {
  return 1U << CLOCK_OF_EXCLUSIVE_LOCKS | (unsigned)peer->locks_exclusively << CLOCK_OF_SHARED_LOCKS;
}

// ---- checkpoints.c ----

void window_note_activity(Window *window); // this rank has made a record
void window_end_activity(Window *window);
void windows_before_release(void); // with or without the lock

// ---- shared_window.c ----

static inline bool is_shared(const Window *window) {
  return window->flavor == MPI_WIN_FLAVOR_SHARED && window->size > 1;
}
// Whether this rank can load and store the peer's memory.
static inline bool is_addressable(const Peer *peer) {
  return peer->rank == peer->window->rank || is_shared(peer->window);
}
ExportedAddress shared_window_times(void); // this rank's ShownTimes
Range shared_window_part(const Window *window, int rank);
void shared_window_open(Window *window, Call *call);
void shared_windows_forward(void); // the records of ended segments
void shared_windows_close(void);

// ---- For dispatch/ ----

bool windows_enter_checkpoint(Call *call, const CollectiveContext *context);
void windows_pass_checkpoint(const CollectiveContext *context, bool settled);
void windows_settle(Call *call);
void windows_close(void);
Handler take_rma_notification;
