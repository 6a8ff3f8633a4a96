// groups.c: synchronisation between groups: MPI_Win_post, start, complete, wait and test.
//
// Each post and each complete also sends a token over the channel. Start and wait stay in the checker's loop until
// their tokens have come, so that a deadlock there is seen.
#include "mpi/deadlock/wait.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/epochs.h"
#include "mpi/rma/shipping.h"
#include "mpi/rma/window.h"
#include "mpi/transport/connection.h"

typedef struct {
  uint64_t window;
  Stamp stamp;
  int32_t sender, assertions;
  StackId stack;
  bool completes;
} TokenMessage; // followed by a clock

// An origin exchanges completes for posts with the ranks that it accesses, and a target the other way round.
typedef enum { AS_ORIGIN, AS_TARGET } Part;

static bool *membership(Peer *peer, Part part) { return part == AS_ORIGIN ? &peer->is_accessed : &peer->is_exposed_to; }
static Token *token_from(Peer *peer, Part part) { return part == AS_ORIGIN ? &peer->post : &peer->complete; }

// ---- Tokens ----

void take_rma_token(int from, const void *bytes, size_t size) {
  const TokenMessage *message = bytes;
  Window *window = window_find(message->window);
  if (!window) return;
  Token *token = token_from(window_peer(window, message->sender), message->completes ? AS_TARGET : AS_ORIGIN);
  clock_drop(token->clock);
  *token = (Token){true, message->assertions, channel_stack_from(from, message->stack), message->stamp,
                   clock_of(message + 1, (size - sizeof *message) / sizeof(Stamp))};
}

static void send_tokens(Window *window, Call *call, Part part) {
  Stamp stamp = clock_tick();
  const void *clock;
  size_t size = clock_release(&clock);
  TokenMessage message = {window->context->id, stamp,
                          window->rank,        has_arg(call, ARG_assert) ? (int)arg(call, ARG_assert) : 0,
                          call_stack(call),    part == AS_ORIGIN};
  for (Peer *peer = window->used; peer; peer = peer->next) {
    if (!*membership(peer, part)) continue;
    int to = peer_world_rank(window, peer);
    shipping_send(window, peer);
    channel_share_stack(to, message.stack);
    channel_post_parts(to, TOPIC_RMA_TOKEN, (Range[]){range_at(&message, sizeof message), range_at(clock, size)}, 2);
  }
}

static void spend_token(Token *token) {
  if (token->clock) clock_acquire(token->clock->stamps, token->clock->count * sizeof(Stamp));
  clock_drop(token->clock);
  *token = (Token){0};
}

static Peer *next_awaited(Peer *peer, Part part) {
  while (peer && !(*membership(peer, part) && !token_from(peer, part)->present)) peer = peer->next;
  return peer;
}

typedef struct {
  Wait wait;
  Window *window;
  Part part;
} TokenWait;

static Progress poll_tokens(Wait *wait) {
  const TokenWait *own = (TokenWait *)wait;
  channel_lock();
  bool is_short = next_awaited(own->window->used, own->part);
  channel_unlock();
  return is_short ? PROGRESS_BLOCKED : PROGRESS_OVER;
}

static void describe_tokens(Wait *wait, Dependencies *dependencies) {
  const TokenWait *own = (TokenWait *)wait;
  Dependency dependency = own->part == AS_ORIGIN ? (Dependency){.what = "to call MPI_Win_post"}
                                                 : (Dependency){.what = "to call MPI_Win_complete"};
  for (Peer *peer = own->window->used; (peer = next_awaited(peer, own->part)); peer = peer->next) {
    dependency.rank = peer_world_rank(own->window, peer);
    dependencies_add(dependencies, &dependency);
  }
}

static TokenWait wait_for_tokens(Window *window, Call *call, Part part) {
  return (TokenWait){{.call = call, .poll = poll_tokens, .describe = describe_tokens}, window, part};
}

// ---- Groups ----

// The group comes first among the arguments, but errors belong to the window.
static Window *window_after_group(Call *call) {
  call->scope = arg_handle(call, ARG_win);
  return window_of(call->scope);
}

// Marks the peers in the call's group. False, with none marked, if one of its ranks is not in the window.
static bool enlist(Window *window, const Call *call, Part part) {
  int count = arg_handle(call, ARG_group)->size, *given = NEW(int, 2 * (size_t)count + 1), *ranks = given + count;
  for (int i = 0; i < count; i++) given[i] = i;
  MPI_Group everyone;
  REAL(MPI_Win_get_group)(ARG_AS(MPI_Win, call, ARG_win), &everyone);
  if (count) REAL(MPI_Group_translate_ranks)(ARG_AS(MPI_Group, call, ARG_group), count, given, everyone, ranks);
  REAL(MPI_Group_free)(&everyone);
  bool are_inside = true;
  for (int i = 0; i < count; i++) are_inside &= ranks[i] != MPI_UNDEFINED;
  for (int i = 0; i < count && are_inside; i++) *membership(window_peer(window, ranks[i]), part) = true;
  rs_private_free(given);
  return are_inside;
}

static bool may_open(Window *window, const Call *call, Part part, Finding *finding) {
  unsigned excluded = part == AS_ORIGIN ? OPEN_ANY & ~OPEN_EXPOSURE : OPEN_FENCE | OPEN_EXPOSURE | OPEN_LOCK_ALL;
  if (part == AS_TARGET && window_peer(window, window->rank)->lock) excluded |= OPEN_LOCK;
  if (!epochs_are_closed(window, excluded, finding)) return false;
  if (enlist(window, call, part)) return true;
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
  exposure_check_scope(window->exposure);
  check_no_store(window, call);
  window->posted = call_stack(call);
  channel_unlock();
  int code = call_real(call);
  channel_lock();
  send_tokens(window, call, AS_TARGET);
  channel_unlock();
  return code;
}

static void close_exposure(Window *window, Call *call) {
  exposure_check_scope(window->exposure);
  check_no_store(window, call);
  exposures_rearm();
  Stamp end = clock_tick();
  Records *exposed = &window->exposed;
  for (size_t i = 0; i < exposed->count; i++) exposed->items[i].when.end = end;
  exposure_add_remote(window->exposure, exposed->items, exposed->count);
  records_clear(exposed);
  for (Peer *peer = window->used; peer; peer = peer->next) {
    if (peer->is_exposed_to) spend_token(&peer->complete);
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
  TokenWait wait = wait_for_tokens(window, call, AS_TARGET);
  if (flag) {
    connection_nudge(); // an origin's MPI_Win_complete may need this rank's library
    channel_serve();
    *flag = poll_tokens(&wait.wait) == PROGRESS_OVER;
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

static void check_nocheck(const Window *window, Call *call, const Peer *peer, const Moment *at_start) {
  bool asserted = arg(call, ARG_assert) & MPI_MODE_NOCHECK, promised = peer->post.assertions & MPI_MODE_NOCHECK;
  if (asserted == promised && (!asserted || happens_before(peer->post.stamp, at_start))) return;
  int rank = peer_world_rank(window, peer);
  Finding finding = {.fault = asserted == promised ? FAULT_FALSE_NOCHECK_START : FAULT_NOCHECK_UNMATCHED,
                     .numbers = {rank},
                     .related = {{.label = LABEL_POSTED,
                                  .stack = peer->post.stack,
                                  .remote = rank != world.rank,
                                  .rank = rank,
                                  .number = rank}}};
  // The library would wait for a notice that such a post does not send.
  if (promised && !asserted) call_raise_recoverable(call, &finding);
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
  Moment at_start = moment_now();
  TokenWait wait = wait_for_tokens(window, call, AS_ORIGIN);
  wait_for(&wait.wait);
  channel_lock();
  for (Peer *peer = window->used; peer; peer = peer->next) {
    if (!peer->is_accessed) continue;
    check_nocheck(window, call, peer, &at_start);
    peer->forbade_puts = peer->post.assertions & MPI_MODE_NOPUT ? peer->post.stack : 0;
    spend_token(&peer->post);
  }
  channel_unlock();
  clock_drop(at_start.known);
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
  send_tokens(window, call, AS_ORIGIN);
  for (Peer *peer = window->used; peer; peer = peer->next) peer->is_accessed = false;
  window->started = 0;
  channel_unlock();
  return code;
}
