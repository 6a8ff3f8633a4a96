// pscw.c: general active-target synchronisation: MPI_Win_post, start, complete, wait and test.
//
// Each post and each complete also sends a notification over the channel. Start and wait stay in the checker's loop
// until their notifications have come, so that a deadlock there is seen.
#include "mpi/deadlock/wait.h"
#include "mpi/ordering/file_clock.h"
#include "mpi/ordering/flags.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/epochs.h"
#include "mpi/rma/forwarding.h"
#include "mpi/rma/window.h"
#include "mpi/transport/connection.h"

typedef struct {
  uint64_t window;
  Timestamp timestamp;
  int32_t sender, assertions;
  StackId stack;
  bool completes;
} NotificationMessage; // followed by a clock

// An origin exchanges completes for posts with the ranks that it accesses, and a target the other way round.
typedef enum { AS_ORIGIN, AS_TARGET } Side;

static bool *membership(Peer *peer, Side side) { return side == AS_ORIGIN ? &peer->is_accessed : &peer->is_exposed_to; }
static Notification *notification_from(Peer *peer, Side side) {
  return side == AS_ORIGIN ? &peer->post : &peer->complete;
}

// ---- Notifications ----

void take_rma_notification(int from, const void *bytes, size_t size) {
  const NotificationMessage *message = bytes;
  Window *window = window_find(message->window);
  if (!window) return;
  Notification *notification =
      notification_from(window_peer(window, message->sender), message->completes ? AS_TARGET : AS_ORIGIN);
  vector_clock_drop(notification->clock);
  *notification =
      (Notification){true, message->assertions, channel_stack_from(from, message->stack), message->timestamp,
                     vector_clock_of(message + 1, (size - sizeof *message) / sizeof(Timestamp))};
}

static void notify_group(Window *window, Call *call, Side side) {
  Timestamp timestamp = thread_tick();
  flags_show(timestamp);
  const void *clock;
  size_t size = clock_release(&clock);
  NotificationMessage message = {window->context->id, timestamp,
                                 window->rank,        has_arg(call, ARG_assert) ? (int)arg(call, ARG_assert) : 0,
                                 call_stack(call),    side == AS_ORIGIN};
  for (Peer *peer = window->used; peer; peer = peer->next) {
    if (!*membership(peer, side)) continue;
    int to = peer_world_rank(window, peer);
    forward_to(window, peer);
    channel_share_stack(to, message.stack);
    file_clock_announce(to, 0);
    channel_post_parts(to, TOPIC_RMA_NOTIFICATION, (Range[]){range_at(&message, sizeof message), range_at(clock, size)},
                       2);
  }
}

static void consume(const Peer *peer, Notification *notification) {
  if (notification->clock) clock_learn(notification->clock->entries, notification->clock->count);
  file_clock_hear(peer_world_rank(peer->window, peer), EVERY_SERIAL);
  vector_clock_drop(notification->clock);
  *notification = (Notification){0};
}

static Peer *next_awaited(Peer *peer, Side side) {
  while (peer && !(*membership(peer, side) && !notification_from(peer, side)->present)) peer = peer->next;
  return peer;
}

typedef struct {
  Wait wait;
  Window *window;
  Side side;
} NotificationWait;

static Progress poll_notifications(Wait *wait) {
  const NotificationWait *own = (NotificationWait *)wait;
  channel_lock();
  bool is_short = next_awaited(own->window->used, own->side);
  channel_unlock();
  return is_short ? PROGRESS_BLOCKED : PROGRESS_OVER;
}

static void describe_notifications(Wait *wait, Dependencies *dependencies) {
  const NotificationWait *own = (NotificationWait *)wait;
  Dependency dependency = own->side == AS_ORIGIN ? (Dependency){.what = "to call MPI_Win_post"}
                                                 : (Dependency){.what = "to call MPI_Win_complete"};
  for (Peer *peer = own->window->used; (peer = next_awaited(peer, own->side)); peer = peer->next) {
    dependency.rank = peer_world_rank(own->window, peer);
    dependencies_add(dependencies, &dependency);
  }
}

static NotificationWait wait_for_group(Window *window, Call *call, Side side) {
  return (NotificationWait){
      {.call = call, .poll = poll_notifications, .describe = describe_notifications}, window, side};
}

// ---- Groups ----

// The group comes first among the arguments, but errors belong to the window.
static Window *window_after_group(Call *call) {
  call->scope = arg_handle(call, ARG_win);
  return window_of(call->scope);
}

// Marks the peers in the call's group. False, with none marked, if one of its ranks is not in the window.
static bool mark_group(Window *window, const Call *call, Side side) {
  int count = arg_handle(call, ARG_group)->size, *given = NEW(int, 2 * (size_t)count + 1), *ranks = given + count;
  for (int i = 0; i < count; i++) given[i] = i;
  MPI_Group everyone;
  REAL(MPI_Win_get_group)(ARG_AS(MPI_Win, call, ARG_win), &everyone);
  if (count) REAL(MPI_Group_translate_ranks)(ARG_AS(MPI_Group, call, ARG_group), count, given, everyone, ranks);
  REAL(MPI_Group_free)(&everyone);
  bool are_inside = true;
  for (int i = 0; i < count; i++) are_inside &= ranks[i] != MPI_UNDEFINED;
  for (int i = 0; i < count && are_inside; i++) *membership(window_peer(window, ranks[i]), side) = true;
  rs_private_free(given);
  return are_inside;
}

static bool may_open(Window *window, const Call *call, Side side, Finding *finding) {
  unsigned excluded = side == AS_ORIGIN ? OPEN_ANY & ~OPEN_EXPOSURE : OPEN_FENCE | OPEN_EXPOSURE | OPEN_LOCK_ALL;
  if (side == AS_TARGET && window_peer(window, window->rank)->lock) excluded |= OPEN_LOCK;
  if (!epochs_are_closed(window, excluded, finding)) return false;
  if (mark_group(window, call, side)) return true;
  *finding = (Finding){.fault = FAULT_GROUP_OUTSIDE_WINDOW};
  return false;
}

// ---- The target's calls ----

int post_exposure(Call *call) {
  Window *window = window_after_group(call);
  if (!window) return call_real(call);
  Finding finding;
  channel_lock();
  if (!may_open(window, call, AS_TARGET, &finding)) return refuse_call(call, &finding);
  window_memory_check_scope(window->memory);
  check_no_store(window, call);
  window->posted = call_stack(call);
  channel_unlock();
  int code = call_real(call);
  channel_lock();
  notify_group(window, call, AS_TARGET);
  channel_unlock();
  return code;
}

static void close_exposure(Window *window, Call *call) {
  window_memory_check_scope(window->memory);
  check_no_store(window, call);
  watch_end_segment();
  Timestamp end = thread_tick();
  flags_show(end);
  Records *exposed = &window->exposed;
  for (size_t i = 0; i < exposed->count; i++) exposed->items[i].when.end = end;
  window_memory_add_remote(window->memory, exposed->items, exposed->count, true);
  records_clear(exposed);
  for (Peer *peer = window->used; peer; peer = peer->next) {
    if (peer->is_exposed_to) consume(peer, &peer->complete);
    peer->is_exposed_to = false;
  }
  window->posted = 0;
}

static int refuse_unopened(Call *call, FunctionId opener) {
  return refuse_call(call, &(Finding){.fault = FAULT_EPOCH_NOT_OPEN, .texts = {[1] = function_names[opener]}});
}

int end_exposure(Call *call) {
  Window *window = window_of(call->scope);
  if (!window) return call_real(call);
  channel_lock();
  if (!window->posted) return refuse_unopened(call, ID_MPI_Win_post);
  channel_unlock();
  int *flag = has_arg(call, ARG_flag) ? arg_pointer(call, ARG_flag) : NULL;
  NotificationWait wait = wait_for_group(window, call, AS_TARGET);
  if (flag) {
    connection_nudge(); // an origin's MPI_Win_complete may need this rank's library
    channel_serve();
    *flag = poll_notifications(&wait.wait) == PROGRESS_OVER;
    wait_tested(*flag);
    if (!*flag) return MPI_SUCCESS;
  } else {
    wait_for(&wait.wait);
  }
  int code = call_real(call);
  if (flag && !*flag) return code;
  channel_lock();
  close_exposure(window, call);
  channel_unlock();
  return code;
}

// ---- The origin's calls ----

static void check_nocheck(const Window *window, Call *call, const Peer *peer, const VectorTime *at_start) {
  bool asserted = arg(call, ARG_assert) & MPI_MODE_NOCHECK, target_asserted = peer->post.assertions & MPI_MODE_NOCHECK;
  if (asserted == target_asserted && (!asserted || happens_before(peer->post.timestamp, at_start))) return;
  int rank = peer_world_rank(window, peer);
  Finding finding = {.fault = asserted == target_asserted ? FAULT_FALSE_NOCHECK_START : FAULT_NOCHECK_UNMATCHED,
                     .numbers = {rank},
                     .related = {{.label = LABEL_POSTED,
                                  .stack = peer->post.stack,
                                  .remote = rank != world.rank,
                                  .rank = rank,
                                  .number = rank}}};
  // The library would wait for a notice that such a post does not send.
  if (target_asserted && !asserted) call_raise_recoverable(call, &finding);
  else call_raise(call, &finding);
}

int start_access(Call *call) {
  Window *window = window_after_group(call);
  if (!window) return call_real(call);
  Finding finding;
  channel_lock();
  if (!may_open(window, call, AS_ORIGIN, &finding)) return refuse_call(call, &finding);
  window->started = call_stack(call);
  channel_unlock();
  flags_catch_up();
  VectorTime at_start = thread_time();
  NotificationWait wait = wait_for_group(window, call, AS_ORIGIN);
  wait_for(&wait.wait);
  channel_lock();
  for (Peer *peer = window->used; peer; peer = peer->next) {
    if (!peer->is_accessed) continue;
    check_nocheck(window, call, peer, &at_start);
    peer->no_put_post = peer->post.assertions & MPI_MODE_NOPUT ? peer->post.stack : 0;
    consume(peer, &peer->post);
  }
  channel_unlock();
  vector_clock_drop(at_start.known);
  return call_real(call);
}

int complete_access(Call *call) {
  Window *window = window_of(call->scope);
  if (!window) return call_real(call);
  channel_lock();
  if (!window->started) return refuse_unopened(call, ID_MPI_Win_start);
  channel_unlock();
  int code = call_real(call);
  channel_lock();
  for (Peer *peer = window->used; peer; peer = peer->next) {
    if (!peer->is_accessed) continue;
    end_records(window, peer, END_AT_WAIT);
    release_buffers(peer, call);
  }
  notify_group(window, call, AS_ORIGIN);
  for (Peer *peer = window->used; peer; peer = peer->next) peer->is_accessed = false;
  window->started = 0;
  channel_unlock();
  return code;
}
