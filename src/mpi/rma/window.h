// window.h: what this rank knows of a window: its epochs, and its dealings with each other rank through it.
// The channel's lock guards all of it.
#pragma once
#include "base/table.h"
#include "mpi/buffers/ownership.h"
#include "mpi/collectives/context.h"
#include "mpi/rma/guard.h"
#include "mpi/rma/ledger.h"
#include "mpi/rma/races/exposure.h"

// What one-sided calls leave to be done at the origin. A fetch is complete at its target too by then.
typedef struct {
  Owned *owned;
  Buffer last_source; // the latest that `owned` took for reading
  Records fetches;
} Unfinished;

typedef struct Transfer Transfer; // a call with a request of its own

// A post or a complete of the other rank, which this one has yet to match.
typedef struct {
  bool present;
  int assertions;
  StackId stack;
  Stamp stamp; // the stretch that the call ended
  Clock *clock;
} Token;

typedef struct Peer {
  int rank; // in the window
  struct Peer *next;
  Epoch lock;
  StackId locked;
  bool locks_exclusively, is_accessed, is_exposed_to;
  StackId forbade_puts; // its post, if that asserted MPI_MODE_NOPUT for this access epoch
  Token post, complete;

  Unfinished unfinished;
  Transfer *transfers;
  Records updates; // pending at the target
  Records outbox;  // complete, and not yet sent
  uint32_t batches_sent, batch_asked, batches_acknowledged;
  LedgerPage ledger;
} Peer;

typedef struct {
  int64_t size, unit;
} Extent;

// A fence that asserted MPI_MODE_NOPUT. Records may come some fences late.
typedef struct {
  uint64_t fence;
  StackId stack;
} Promise;
enum { PROMISES = 8 };

typedef struct Window {
  struct Window *next;
  Handle *handle;
  CollectiveContext *context;
  int rank, size;
  int flavor;
  Extent *extents; // by rank
  Range made[2];   // what the library allocated: this rank's part, and all that it can address of a shared window
  Guard *guard;
  Exposure *exposure;
  Ledger ledger;
  Peer **peers;    // by rank, made on first use
  Peer *used;      // those that exist
  size_t unsent;   // records in outboxes
  Records exposed; // other ranks' updates, which the next MPI_Win_wait completes
  unsigned checkpoints;
  Table empty_regions; // by address; they hold no byte that the exposure could know them by

  // Each epoch is the call that opened it, or 0.
  StackId started, posted, locked_all;
  bool fenced; // the last fence may have opened an epoch
  Epoch lock_of_all;
  int locks;
  uint64_t fences;
  StackId last_fence, first_in_fence; // the first call of the present fence epoch
  Promise promises[PROMISES];
} Window;

extern Window *windows;

// NULL for a window whose ranks are not all checked.
static inline Window *window_of(const Handle *handle) { return handle ? handle->window : NULL; }
Window *window_find(uint64_t id);
Peer *window_peer(Window *window, int rank);
static inline int peer_world_rank(const Window *window, const Peer *peer) {
  return context_world_rank(window->context, peer->rank);
}
static inline Epoch lock_on(const Window *window, const Peer *peer) {
  return window->locked_all ? window->lock_of_all : peer->lock;
}
// The ledger's clocks, as bits, of the locks that this rank's lock on the peer has waited for.
static inline unsigned clocks_of_lock(const Peer *peer) {
  return 1U << CLOCK_OF_EXCLUSIVE_LOCKS | (unsigned)peer->locks_exclusively << CLOCK_OF_SHARED_LOCKS;
}

// ---- For dispatch/ ----

bool windows_enter_checkpoint(Call *call, const CollectiveContext *context);
void windows_pass_checkpoint(const CollectiveContext *context, bool settled);
void windows_settle(Call *call);
void windows_close(void);
void windows_close_ledgers(void);
Handler take_rma_token;
