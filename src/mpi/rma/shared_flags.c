// shared_flags.c: order that ranks pass on through flags in a shared window, whose loads and stores are not seen.
//
// Such a flag needs a passive epoch and MPI_Win_sync. So while a rank has such an epoch open, whatever it completes or
// syncs counts as told to the window's ranks, and its own MPI_Win_sync as hearing all that they have told.
#include "mpi/rma/window.h"

// The shared windows of one communicator. The oldest holds the clock, and is the same on all ranks.
typedef struct {
  Keyed by_communicator;
  List windows;
  int epochs; // passive ones, open on this rank
  Link in_open;
} SharedGroup;

static Table groups;
static List open_groups;

static bool can_hold_flags(const Window *window) { return window->flavor == MPI_WIN_FLAVOR_SHARED && window->size > 1; }
static SharedGroup *group_of(const Window *window) { return table_find(&groups, window->context->members->id, 0); }

void shared_flags_add_window(Window *window) {
  if (!can_hold_flags(window)) return;
  SharedGroup *group = group_of(window);
  if (!group) group = table_add_new(&groups, sizeof *group, window->context->members->id, 0);
  list_append(&group->windows, &window->in_shared);
}

void shared_flags_remove_window(Window *window) {
  if (!can_hold_flags(window)) return;
  shared_flags_count_epochs(window, -window->locks - !!window->locked_all); // MPI_Finalize may find some open
  SharedGroup *group = group_of(window);
  list_remove(&group->windows, &window->in_shared);
  if (group->windows.first) return;
  table_remove(&groups, &group->by_communicator);
  rs_private_free(group);
}

void shared_flags_count_epochs(const Window *window, int more) {
  if (!can_hold_flags(window) || !more) return;
  SharedGroup *group = group_of(window);
  if (!group->epochs) list_append(&open_groups, &group->in_open);
  group->epochs += more;
  CHECK(group->epochs >= 0);
  if (!group->epochs) list_remove(&open_groups, &group->in_open);
}

void shared_flags_release(bool also_acquire) {
  for (Link *link = open_groups.first; link; link = link->later) {
    Peer *holder = window_peer(RECORD_OF(RECORD_OF(link, SharedGroup, in_open)->windows.first, Window, in_shared), 0);
    if (world.concurrent && !holder->block.mapped) continue; // the list could change while the lock is released
    target_clocks_release(holder, CLOCK_OF_FLAGS);
    if (also_acquire) target_clocks_acquire(holder, 1U << CLOCK_OF_FLAGS);
  }
}
