// Routes each of the checker's messages by inbox or by relay, and hands those that arrive to their topic's handler.
#include "mpi/transport/connection.h"
#include "mpi/transport/inbox.h"
#include "mpi/transport/node.h"
#include "mpi/transport/relay.h"
#include <string.h>

_Static_assert((int)TOPIC_COUNT <= (int)MAX_TOPICS, "a packet has room for the topic");

static bool is_open, uses_relay, serving;
static bool *addressed; // by rank
static uint64_t unblocking_posts;

// ---- The lock ----

ENROLLED_LOCK(lock, ORDER_MPI_CHANNEL)
static THREAD_LOCAL int depth;

void channel_lock(void) {
  if (UNLIKELY(world.concurrent) && !depth++) lock_acquire(&lock);
}

void channel_unlock(void) {
  if (UNLIKELY(depth) && !--depth) lock_release(&lock);
}

// ---- Posting ----

static int relayed_to; // the receiver of the message that is being written, or -1 if that goes by inbox

// A signal handler that ran between these two would hold up all that other ranks post behind this message.
void *channel_begin_post(int to, Topic topic, size_t size) {
  CHECK(is_open && to >= 0 && to < world.size);
  COUNT(POSTS);
  critical_begin();
  addressed[to] = true;
  unblocking_posts += topics[topic].unblocks;
  Packet *packet = inbox_reserve(to, size);
  relayed_to = packet ? -1 : to;
  if (!packet) packet = relay_reserve(to, size);
  *packet = (Packet){.from = world.rank, .topic = topic, .size = size};
  return packet->body;
}

void channel_end_post(void *body) {
  if (relayed_to < 0) inbox_publish(RECORD_OF(body, Packet, body));
  critical_end();
  if (relayed_to >= 0) relay_send(relayed_to);
}

void channel_post_parts(int to, Topic topic, const Range *parts, size_t count) {
  if (!is_open) return;
  size_t size = 0;
  for (size_t i = 0; i < count; i++) size += parts[i].size;
  char *body = channel_begin_post(to, topic, size), *end = body;
  for (size_t i = 0; i < count; i++)
    if (parts[i].size) end = mempcpy(end, (const void *)parts[i].start, parts[i].size);
  channel_end_post(body);
}

void channel_post(int to, Topic topic, const void *bytes, size_t size) {
  Range whole = range_at(bytes, size);
  channel_post_parts(to, topic, &whole, 1);
}

void channel_flush(void) {
  if (LIKELY(!uses_relay)) return;
  channel_lock();
  relay_flush();
  channel_unlock();
}

// ---- Serving ----

static void take_packet(const Packet *packet) {
  CHECK(packet->topic < TOPIC_COUNT);
  topics[packet->topic].handler(packet->from, packet->body, packet->size);
}

__attribute__((noinline)) static bool drain(bool relay_too) {
  bool any = inbox_has_mail();
  channel_lock();
  if (!serving) { // a handler's call of the library may run a callback of the program, which may call MPI
    serving = true;
    inbox_drain(take_packet);
    if (relay_too) any |= relay_drain(take_packet);
    serving = false;
  }
  channel_unlock();
  return any;
}

bool channel_serve(void) {
  channel_flush();
  return (uses_relay || inbox_has_mail()) && drain(uses_relay);
}

inline void channel_serve_briefly(bool is_urgent) {
  enum { CALLS_PER_RELAY_TEST = 16 };
  static THREAD_LOCAL unsigned calls;
  bool relay_too = UNLIKELY(uses_relay) && (is_urgent || ++calls % CALLS_PER_RELAY_TEST == 0) && !relay_is_pausing();
  if (relay_too || inbox_has_mail()) drain(relay_too);
}

// ---- For the rest of this folder, and the wait loop ----

bool channel_is_open(void) { return is_open; }
bool channel_has_addressed(int rank) { return addressed[rank]; }
uint64_t channel_unblocking_posts(void) { return unblocking_posts; }

void channel_prepare(uint64_t job) {
  if (world.size > MAX_RANKS) rs_fail("this job has more than 4,194,304 ranks");
  if (!debug_switch("relay")) node_open(job, inbox_bytes());
  if (node_part(world.rank)) inbox_create(node_part(world.rank));
}

// A library has only so many communicators, so a job on one node leaves them all to the program.
void channel_open(MPI_Comm comm) {
  uses_relay = !node_seal();
  inboxes_open();
  if (uses_relay) relay_open(comm);
  else REAL(MPI_Comm_free)(&comm);
  addressed = NEW(bool, world.size);
  is_open = true;
}

void channel_close(void) {
  if (uses_relay) relay_close();
  inboxes_close();
  node_close();
  rs_private_free(addressed);
  is_open = uses_relay = false;
}
