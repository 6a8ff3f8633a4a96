// window.c: a window's life, from its making to its freeing, and the memory in it.
#include "mpi/rma/window.h"
#include "mpi/collectives/consistency.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/epochs.h"
#include "mpi/rma/forwarding.h"
#include "mpi/rma/suspects.h"

static Table windows_by_id;
static List windows; // oldest first
uint64_t windows_made;

Window *window_find(uint64_t id) { return table_find(&windows_by_id, id, 0); }

Window *window_after(const Window *window) {
  Link *link = window ? window->in_all.later : windows.first;
  return link ? RECORD_OF(link, Window, in_all) : NULL;
}

Peer *window_add_peer(Window *window, int rank) {
  Peer *peer = NEW(Peer, 1);
  peer->window = window;
  peer->rank = rank;
  peer->next = window->used;
  peer->block = exported_words(window->heap, rank, window->parts[rank].block);
  return window->used = window->peers[rank] = peer;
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
    Range part = shared_window_part(window, rank);
    if (part.size) start = min_size(start, part.start), end = max_size(end, range_end(part));
  }
  return end ? (Range){start, end - start} : (Range){0};
}

static void expose_memory(Window *window, Call *call) {
  Range own = {0};
  bool is_given = window->flavor == MPI_WIN_FLAVOR_CREATE, has_parts = window->flavor == MPI_WIN_FLAVOR_SHARED;
  if (window->flavor != MPI_WIN_FLAVOR_DYNAMIC) {
    own = range_at(is_given ? arg_pointer(call, ARG_base) : *(void **)arg_pointer(call, ARG_baseptr),
                   (size_t)arg(call, ARG_size));
    if (!is_given) window->allocated[0] = own;
  }
  if (has_parts) window->allocated[1] = whole_of_shared(window);
  for (size_t i = 0; i < COUNT_OF(window->allocated); i++)
    if (window->allocated[i].size) rs_window_made(window->allocated[i], call_stack(call), call_name(call));
  window->memory = window_memory_new(own, window->context->members->id, call_stack(call));
  window_memory_add_red_zone(window->memory, window->allocated[has_parts], call);
  if (!call->reported) window_memory_attach(window->memory, own, call, is_given);
}

// Offers a block of window->heap, which may be NULL or full. Returns whether all ranks have one in the same heap.
static bool exchange_parts(Window *window, const Call *call) {
  WindowPart own = {.size = has_arg(call, ARG_size) ? arg(call, ARG_size) : 0,
                    .unit = has_arg(call, ARG_size) ? arg(call, ARG_disp_unit) : 1};
  channel_lock();
  if (is_shared(window)) own.shown_times = shared_window_times();
  if (window->heap)
    own.heap = exported_heap_id(window->heap), own.block = exported_alloc(window->heap, target_block_words());
  channel_unlock();
  if (REAL(MPI_Allgather)(&own, sizeof own, MPI_BYTE, window->parts, sizeof own, MPI_BYTE,
                          ARG_AS(MPI_Comm, call, ARG_comm)) != MPI_SUCCESS)
    rs_fail("cannot learn the sizes of a window");
  bool agree = true;
  for (int rank = 0; rank < window->size; rank++)
    agree &= window->parts[rank].block && window->parts[rank].heap == own.heap;
  if (agree || !window->heap) return agree;
  channel_lock();
  exported_free(window->heap, own.block, target_block_words());
  if (exported_heap_drop(window->heap)) exported_heap_keep(window->heap);
  channel_unlock();
  return false;
}

static bool export_target_state(Window *window, const Call *call) {
  bool grows = window->flavor == MPI_WIN_FLAVOR_DYNAMIC;
  channel_lock();
  window->heap = exported_heap_find(window->context, grows);
  channel_unlock();
  if (exchange_parts(window, call)) return true;
  window->heap = exported_heap_new(window->context, ARG_AS(MPI_Comm, call, ARG_comm), grows, target_block_words());
  return exchange_parts(window, call);
}

void open_window(Call *call) {
  Handle *handle = arg_handle(call, ARG_win);
  Window *window = NEW(Window, 1);
  *window = (Window){.handle = handle,
                     .context = context_of(handle),
                     .rank = handle->rank,
                     .size = handle->size,
                     .flavor = call->contract->variant,
                     .parts = NEW(WindowPart, (size_t)handle->size)};
  if (!window->context || !export_target_state(window, call)) {
    call->fatal_error = MPI_SUCCESS;
    rs_incomplete("a window could not be checked");
    rs_private_free(window->parts);
    rs_private_free(window);
    return;
  }
  clock_add_window(windows_before_release);
  expose_memory(window, call);
  window->peers = NEW(Peer *, (size_t)window->size);
  channel_lock();
  table_add(&windows_by_id, &window->by_id, window->context->id, 0);
  list_append(&windows, &window->in_all);
  windows_made++;
  if (rs_nans_unfollowed) suspects_tell();
  if (is_shared(window)) shared_window_open(window, call);
  handle->window = window;
  channel_unlock();
  // Another thread may be serving the channel, so no rank may use the window before all know of it.
  if (REAL(MPI_Barrier)(ARG_AS(MPI_Comm, call, ARG_comm)) != MPI_SUCCESS) rs_fail("cannot open a window");
}

// Since MPI 4.1 other windows may be shared too, and the next rank's part may lie right behind this one's.
void note_sharing(Call *call) {
  Window *window = window_of(call->scope);
  if (window && window->flavor != MPI_WIN_FLAVOR_SHARED) window_memory_drop_red_zone(window->memory);
}

// ---- Freeing ----

// Calls that were never completed have been reported; what they touched is still searched.
static void complete_all(Window *window, Call *call) {
  windows_before_release();
  channel_lock();
  window_memory_check_scope(window->memory);
  for (Peer *peer = window->used; peer; peer = peer->next) {
    end_records(window, peer, END_ALL);
    release_buffers(peer, call);
  }
  forwarding_ask(window);
  channel_unlock();
}

static void peer_free(Window *window, Peer *peer) {
  CHECK(!peer->forwarding.outbox.count && !peer->operations.first);
  records_free(&peer->pending.fetches);
  records_free(&peer->updates);
  records_free(&peer->forwarding.outbox);
  vector_clock_drop(peer->post.clock);
  vector_clock_drop(peer->complete.clock);
  attachments_free(window, peer);
  if (peer->part) window_memory_free(peer->part);
  rs_private_free(peer);
}

static void close_window(Window *window) {
  channel_lock();
  table_remove(&windows_by_id, &window->by_id);
  list_remove(&windows, &window->in_all);
  window_end_activity(window);
  window->handle->window = NULL;
  for (Peer *peer = window->used, *next; peer; peer = next) {
    next = peer->next;
    peer_free(window, peer);
  }
  exported_free(window->heap, window->parts[window->rank].block, target_block_words());
  channel_unlock();
  window_memory_free(window->memory);
  for (size_t i = 0; i < COUNT_OF(window->allocated); i++)
    if (window->allocated[i].size) rs_window_gone(window->allocated[i]);
  records_free(&window->exposed);
  rs_private_free(window->no_put_fences);
  rs_private_free(window->peers);
  rs_private_free(window->parts);
  rs_private_free(window);
}

// Waits for all ranks. Returns whether none of them still needs the window's heap.
static bool meet_to_free(Window *window, Call *call) {
  channel_lock();
  bool is_last = exported_heap_drop(window->heap);
  channel_unlock();
  ConsistencyCheck *check = consistency_new(call, window->context, NULL, sizeof *check);
  check->totals.balance = !is_last;
  check->is_world_barrier = window->size == world.size;
  consistency_reach(check, window->context, call, false, false);
  bool is_last_on_all = is_last && !check->totals.balance;
  consistency_drop(check);
  channel_lock();
  if (is_last && !is_last_on_all) exported_heap_keep(window->heap);
  channel_unlock();
  return is_last_on_all;
}

int free_window(Call *call) {
  Window *window = window_of(call->scope);
  if (!window) return call_real(call);
  Finding finding;
  channel_lock();
  if (!epochs_are_closed(window, OPEN_ANY, &finding)) return refuse_call(call, &finding);
  channel_unlock();
  complete_all(window, call);
  forwarding_drain(window, call);
  windows_before_release();
  clock_remove_window();
  ExportedHeap *unused = meet_to_free(window, call) ? window->heap : NULL;
  close_window(window);
  channel_flush();
  if (unused) exported_heap_free(unused);
  return call_real(call);
}

void windows_settle(Call *call) {
  for (Link *link = windows.first; link; link = link->later) {
    Window *window = RECORD_OF(link, Window, in_all);
    Finding finding;
    if (!epochs_are_closed(window, OPEN_ANY, &finding)) call_raise(call, &finding);
    complete_all(window, call);
  }
  for (Link *link = windows.first; link; link = link->later) forwarding_drain(RECORD_OF(link, Window, in_all), call);
}

// The ranks have agreed on MPI_Finalize since, so every record has arrived.
void windows_close(void) {
  while (windows.first) {
    close_window(RECORD_OF(windows.first, Window, in_all));
    clock_remove_window();
    world.has_leftovers = true;
  }
}
