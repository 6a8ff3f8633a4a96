// checkpoints.c: what windows do at a release, and at a collective that orders all its ranks. If no record is on its
// way at such a collective, each target may forget the accesses that came before it.
#include "mpi/ordering/flags.h"
#include "mpi/rma/forwarding.h"
#include "mpi/rma/suspects.h"

enum { DRAIN_ONE_IN = 32 }; // checkpoints; each such costs a round trip

static List active;

void window_note_activity(Window *window) {
  if (!window->is_active) list_append(&active, &window->in_active);
  window->is_active = true;
}

void window_end_activity(Window *window) {
  if (window->is_active) list_remove(&active, &window->in_active);
  window->is_active = false;
}

void windows_before_release(void) {
  channel_lock();
  flags_catch_up();
  watch_end_segment();
  shared_windows_forward();
  target_clocks_note_access();
  forward_what_is_due();
  if (UNLIKELY(rs_nans_unfollowed)) suspects_tell();
  channel_unlock();
}

static uint64_t group_ordered_by(const CollectiveContext *context) {
  return context->size == world.size ? ALL_GROUPS : context->members->id;
}

static bool is_ordered_by(const Window *window, const CollectiveContext *context) {
  return group_ordered_by(context) == ALL_GROUPS || group_ordered_by(context) == window->context->members->id;
}

static bool is_idle(const Window *window) {
  for (const Peer *peer = window->used; peer; peer = peer->next)
    if (peer->updates.count || peer->pending.fetches.count || peer->operations.first) return false;
  return forwarding_is_drained(window);
}

// All windows ask at once, so that thousands cost one round trip. Another thread may free a window while this one
// waits, so with threads only the call's own window is waited for.
static void drain_active_windows(Call *call, const CollectiveContext *context) {
  Window *own = window_of(call->scope);
  channel_lock();
  for (Link *link = active.first; link; link = link->later)
    if (is_ordered_by(RECORD_OF(link, Window, in_active), context)) forwarding_ask(RECORD_OF(link, Window, in_active));
  channel_unlock();
  if (world.concurrent && own) forwarding_drain(own, call);
  for (Link *link = world.concurrent ? NULL : active.first; link; link = link->later)
    if (is_ordered_by(RECORD_OF(link, Window, in_active), context))
      forwarding_drain(RECORD_OF(link, Window, in_active), call);
}

bool windows_enter_checkpoint(Call *call, const CollectiveContext *context) {
  bool settled = !threads_are_forked();
  if (UNLIKELY(flags.shown)) windows_before_release();
  if (LIKELY(!__atomic_load_n(&active.first, __ATOMIC_RELAXED))) return settled;
  // All ranks must pick the same checkpoints, and no rhythm of the program's calls may miss them all.
  bool drains = hash_words(context->id, context->calls) % DRAIN_ONE_IN == 0;
  if (drains) drain_active_windows(call, context);
  channel_lock();
  for (Link *link = active.first, *next; link && (settled || drains); link = next) {
    next = link->later;
    Window *window = RECORD_OF(link, Window, in_active);
    if (is_idle(window)) window_end_activity(window);
    else if (is_ordered_by(window, context)) settled = false;
  }
  channel_unlock();
  return settled;
}

void windows_pass_checkpoint(const CollectiveContext *context, bool settled) {
  if (settled) window_memories_forget_past(group_ordered_by(context));
}
