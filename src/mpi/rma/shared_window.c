// shared_window.c: the other ranks' parts of a window that MPI_Win_allocate_shared made. This rank's loads and stores
// there go to their owners as records, like puts and gets.
#include "mpi/ordering/flags.h"
#include "mpi/rma/forwarding.h"

static ExportedAddress shown_times;

static ShownTimes *mapped_times(ExportedAddress address) {
  return (ShownTimes *)exported_words(exported_node_heap(), 0, address).mapped;
}

ExportedAddress shared_window_times(void) {
  if (shown_times) return shown_times;
  shown_times = exported_alloc(exported_node_heap(), sizeof(ShownTimes) / sizeof(int64_t));
  flags_add_neighbour(world.rank, mapped_times(shown_times));
  if (rs_settings()->level != LEVEL_FULL || !rs_settings()->data_races) flags_go_blind();
  return shown_times;
}

void shared_windows_close(void) {
  flags_close();
  shown_times = 0;
}

Range shared_window_part(const Window *window, int rank) {
  MPI_Aint size = 0;
  int unit;
  void *base = NULL;
  REAL(MPI_Win_shared_query)((MPI_Win)window->handle->value, rank, &size, &unit, &base);
  return range_at(base, (size_t)size);
}

// Every peer is made, since a lock on all of them protects loads and stores as well.
void shared_window_open(Window *window, Call *call) {
  for (int rank = 0; rank < window->size; rank++)
    flags_add_neighbour(context_world_rank(window->context, rank), mapped_times(window->parts[rank].shown_times));
  window_memory_share(window->memory);
  for (int rank = 0; rank < window->size; rank++) {
    Peer *peer = window_peer(window, rank);
    if (rank != window->rank && window->parts[rank].size && flags_are_seen())
      peer->part = window_memory_new_foreign(window->memory, shared_window_part(window, rank), peer, call);
  }
}

void shared_windows_forward(void) {
  static Records records;
  for (Peer *owner; (owner = window_memories_take_foreign(&records));) {
    window_note_activity(owner->window);
    forward_later(owner->window, owner, &records);
  }
}
