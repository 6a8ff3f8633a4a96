// window.c: a window's life, from its making to its freeing, and the memory in it.
#include "mpi/rma/window.h"
#include "mpi/collectives/consistency.h"
#include "mpi/ordering/strands.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/epochs.h"
#include "mpi/rma/shipping.h"
#include <stdlib.h>

enum { SETTLE_EVERY = 32 }; // checkpoints; each such costs a round trip, and lets the targets forget the past

Window *windows;

Window *window_find(uint64_t id) {
  Window *window = windows;
  while (window && window->context->id != id) window = window->next;
  return window;
}

Peer *window_peer(Window *window, int rank) {
  if (window->peers[rank]) return window->peers[rank];
  Peer *peer = NEW(Peer, 1);
  peer->rank = rank;
  peer->next = window->used;
  return window->used = window->peers[rank] = peer;
}

// ---- Releases and checkpoints ----

static void before_release(void) {
  channel_lock();
  exposures_rearm();
  ledger_note_news();
  for (Window *window = windows; window; window = window->next) shipping_send_due(window);
  channel_unlock();
}

static bool covers(const CollectiveContext *context, const Window *window) {
  return context->members->id == window->context->members->id || context->size == world.size;
}

static bool has_pending_calls(const Window *window) {
  for (const Peer *peer = window->used; peer; peer = peer->next)
    if (peer->updates.count || peer->unfinished.fetches.count || peer->transfers) return true;
  return false;
}

// Another thread may free a window while this one waits, so with threads only the call's own window is waited for.
bool windows_enter_checkpoint(Call *call, const CollectiveContext *context) {
  bool settled = !strands_active();
  channel_lock();
  for (Window *window = windows; window; window = window->next) {
    if (!covers(context, window)) continue;
    bool is_due = ++window->checkpoints % SETTLE_EVERY == 0;
    if (is_due && (!world.concurrent || window == window_of(call->scope))) {
      channel_unlock();
      shipping_settle(window, call);
      channel_lock();
    }
    settled = settled && shipping_is_settled(window) && !has_pending_calls(window);
  }
  channel_unlock();
  return settled;
}

void windows_pass_checkpoint(const CollectiveContext *context, bool settled) {
  if (!settled) return;
  channel_lock();
  for (Window *window = windows; window; window = window->next)
    if (covers(context, window)) exposure_forget_past(window->exposure);
  channel_unlock();
}

// ---- Making ----

// The library need not write to it: a window may expose constants.
void check_window_memory(Call *call) {
  Buffer memory = buffer_of_bytes(ARG_base, arg_pointer(call, ARG_base), (size_t)arg(call, ARG_size));
  buffer_check(call, &memory, ACCESS_READ);
}

static Range whole_of_shared(const Window *window) {
  uintptr_t start = UINTPTR_MAX, end = 0;
  for (int rank = 0; rank < window->size; rank++) {
    MPI_Aint size = 0;
    int unit;
    void *base;
    REAL(MPI_Win_shared_query)((MPI_Win)window->handle->value, rank, &size, &unit, &base);
    if (!size) continue;
    if ((uintptr_t)base < start) start = (uintptr_t)base;
    if ((uintptr_t)base + (size_t)size > end) end = (uintptr_t)base + (size_t)size;
  }
  return end ? (Range){start, end - start} : (Range){0};
}

static void expose_memory(Window *window, Call *call) {
  Range own = {0};
  if (window->flavor != MPI_WIN_FLAVOR_DYNAMIC) {
    bool is_given = window->flavor == MPI_WIN_FLAVOR_CREATE;
    own = range_at(is_given ? arg_pointer(call, ARG_base) : *(void **)arg_pointer(call, ARG_baseptr),
                   (size_t)arg(call, ARG_size));
    if (!is_given) window->made[0] = own;
  }
  if (window->flavor == MPI_WIN_FLAVOR_SHARED) window->made[1] = whole_of_shared(window);
  for (size_t i = 0; i < COUNT_OF(window->made); i++)
    if (window->made[i].size) rs_window_made(window->made[i], call_stack(call), call_name(call));
  window->guard = guard_new(window->made[window->flavor == MPI_WIN_FLAVOR_SHARED], call);
  window->exposure = exposure_new(own.start, call_stack(call));
  if (!call->reported) exposure_attach(window->exposure, own, call, window->flavor == MPI_WIN_FLAVOR_CREATE);
}

void open_window(Call *call) {
  Handle *handle = arg_handle(call, ARG_win);
  MPI_Comm comm = ARG_AS(MPI_Comm, call, ARG_comm);
  Window *window = NEW(Window, 1);
  *window = (Window){.handle = handle,
                     .context = context_of(handle),
                     .rank = handle->rank,
                     .size = handle->size,
                     .flavor = call->contract->variant};
  if (!window->context || !ledger_open(window, comm)) {
    call->fatal_error = MPI_SUCCESS;
    rs_incomplete("a window could not be checked");
    rs_private_free(window);
    return;
  }
  clock_start(world.rank, before_release);
  openmp_intercept();
  expose_memory(window, call);
  window->peers = NEW(Peer *, (size_t)window->size);
  window->extents = NEW(Extent, (size_t)window->size);
  channel_lock();
  window->next = windows;
  handle->window = windows = window;
  channel_unlock();

  // This also keeps every rank from using the window before all know of it.
  Extent own = has_arg(call, ARG_size) ? (Extent){arg(call, ARG_size), arg(call, ARG_disp_unit)} : (Extent){0, 1};
  if (REAL(MPI_Allgather)(&own, sizeof own, MPI_BYTE, window->extents, sizeof own, MPI_BYTE, comm) != MPI_SUCCESS)
    rs_fail("cannot learn the sizes of a window");
}

// Since MPI 4.1 other windows may be shared too, and the next rank's part may lie right behind this one's.
void note_sharing(Call *call) {
  Window *window = window_of(call->scope);
  channel_lock();
  if (window && window->flavor != MPI_WIN_FLAVOR_SHARED) guard_free(&window->guard);
  channel_unlock();
}

// ---- Dynamic windows ----

static bool is_dynamic(Call *call, const Window *window) {
  if (window->flavor != MPI_WIN_FLAVOR_DYNAMIC)
    RAISE_RECOVERABLE(call, WINDOW_NOT_DYNAMIC,
                      .related = {{.label = LABEL_WINDOW_CREATED, .stack = window->handle->made}});
  return !call->rejected;
}

typedef struct {
  Keyed by_address;
  size_t count;
} EmptyRegions;

static EmptyRegions *empty_regions_at(Window *window, uintptr_t address) {
  EmptyRegions *regions = table_find(&window->empty_regions, address, 0);
  return regions ? regions : table_add_new(&window->empty_regions, sizeof *regions, address, 0);
}

static bool detach_empty_region(Window *window, uintptr_t address) {
  EmptyRegions *regions = table_find(&window->empty_regions, address, 0);
  if (!regions) return false;
  if (--regions->count) return true;
  table_remove(&window->empty_regions, &regions->by_address);
  rs_private_free(regions);
  return true;
}

int attach_memory(Call *call) {
  Window *window = window_of(call->scope);
  if (!window || !is_dynamic(call, window)) return call_real(call);
  Range range = range_at(arg_pointer(call, ARG_base), (size_t)arg(call, ARG_size));
  StackId earlier;
  if (exposure_overlaps(window->exposure, range, &earlier))
    RAISE_RECOVERABLE(call, ATTACHED_TWICE, .related = {{.label = LABEL_EXPOSED, .stack = earlier}});
  int code = call_real(call);
  if (code != MPI_SUCCESS || call->rejected) return code;
  channel_lock();
  if (!range.size) empty_regions_at(window, range.start)->count++;
  exposure_attach(window->exposure, range, call, true);
  ledger_attach(window, range);
  channel_unlock();
  return code;
}

int detach_memory(Call *call) {
  Window *window = window_of(call->scope);
  if (!window || !is_dynamic(call, window)) return call_real(call);
  uintptr_t start = (uintptr_t)arg(call, ARG_base);
  channel_lock();
  if (exposure_detach(window->exposure, start, call)) ledger_detach(window, start);
  else if (!detach_empty_region(window, start))
    return refuse_call(call, &(Finding){.fault = FAULT_NOT_ATTACHED, .numbers = {(int64_t)start}});
  channel_unlock();
  return call_real(call);
}

// ---- Freeing ----

// Calls that were never completed have been reported; what they touched is still searched.
static void settle(Window *window, Call *call) {
  channel_lock();
  exposure_check_scope(window->exposure);
  for (Peer *peer = window->used; peer; peer = peer->next) {
    end_records(window, peer, END_ALL);
    release_buffers(peer, call);
  }
  channel_unlock();
  shipping_settle(window, call);
}

static void peer_free(Peer *peer) {
  records_free(&peer->unfinished.fetches);
  records_free(&peer->updates);
  records_free(&peer->outbox);
  clock_drop(peer->post.clock);
  clock_drop(peer->complete.clock);
  ledger_page_free(&peer->ledger);
  rs_private_free(peer);
}

static void close_window(Window *window) {
  channel_lock();
  Window **link = &windows;
  while (*link != window) link = &(*link)->next;
  *link = window->next;
  window->handle->window = NULL;
  channel_unlock();
  exposure_free(window->exposure);
  for (size_t i = 0; i < COUNT_OF(window->made); i++)
    if (window->made[i].size) rs_window_gone(window->made[i]);
  for (Peer *peer = window->used, *next; peer; peer = next) {
    next = peer->next;
    peer_free(peer);
  }
  guard_free(&window->guard);
  table_free(&window->empty_regions);
  records_free(&window->exposed);
  rs_private_free(window->peers);
  rs_private_free(window->extents);
  rs_private_free(window);
}

int free_window(Call *call) {
  Window *window = window_of(call->scope);
  if (!window) return call_real(call);
  Finding finding;
  channel_lock();
  if (!epochs_are_closed(window, OPEN_ANY, &finding)) return refuse_call(call, &finding);
  channel_unlock();
  settle(window, call);
  ConsistencyCheck *check = consistency_new(call, window->context, NULL, sizeof *check);
  consistency_reach(check, window->context, call, false, false);
  consistency_drop(check);
  ledger_close(&window->ledger);
  close_window(window);
  return call_real(call);
}

void windows_settle(Call *call) {
  for (Window *window = windows; window; window = window->next) {
    Finding finding;
    if (!epochs_are_closed(window, OPEN_ANY, &finding)) call_raise(call, &finding);
    settle(window, call);
  }
}

typedef struct {
  uint64_t context;
  Ledger ledger;
} Leftover;

static Leftover *leftovers;
static size_t leftover_count;

// The ranks have agreed on MPI_Finalize since, so every record has arrived.
void windows_close(void) {
  while (windows) {
    leftovers = with_room(leftovers, leftover_count, sizeof *leftovers);
    leftovers[leftover_count++] = (Leftover){windows->context->id, windows->ledger};
    close_window(windows);
    world.has_leftovers = true;
  }
}

static int by_context(const void *a, const void *b) {
  uint64_t x = ((const Leftover *)a)->context, y = ((const Leftover *)b)->context;
  return (x > y) - (x < y);
}

// MPICH aborts at the end if a ledger is left. Freeing one blocks, so it waits until no rank needs the channel, and
// all ranks go in one order.
void windows_close_ledgers(void) {
  if (leftover_count) qsort(leftovers, leftover_count, sizeof *leftovers, by_context);
  for (size_t i = 0; i < leftover_count; i++) ledger_close(&leftovers[i].ledger);
  leftover_count = 0;
}
