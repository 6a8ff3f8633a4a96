// Cuts messages into packets, routes each by inbox or relay, and puts them together again.
#include "mpi/transport/channel.h"
#include "base/table.h"
#include "mpi/transport/connection.h"
#include "mpi/transport/transport.h"
#include <stdalign.h>
#include <string.h>

// A packet for an inbox that was full.
typedef struct {
  Link link;
  alignas(uint64_t) char packet[];
} Delayed;

typedef struct {
  Keyed by_rank;
  List packets;
} Backlog;

// A message of which only some packets have come.
typedef struct {
  Keyed by_rank;
  size_t size, packets;
  char *bytes;
} Assembly;

static Table backlogs, assemblies;
static bool is_open, uses_relay, serving;
static bool *addressed; // by rank
static uint64_t unblocking_posts;

// ---- The lock ----

ENROLLED_LOCK(lock, ORDER_MPI_CHANNEL)
static THREAD_LOCAL int depth;

void channel_lock(void) {
  if (!world.concurrent || depth++) return;
  lock_acquire(&lock);
}

void channel_unlock(void) {
  if (depth && !--depth) lock_release(&lock);
}

// ---- Posting ----

typedef struct {
  const Range *part;
  size_t offset;
} Reader;

static void read_parts(Reader *reader, char *to, size_t size) {
  while (size) {
    size_t piece = (size_t)smaller((int64_t)size, (int64_t)(reader->part->size - reader->offset));
    if (piece) memcpy(to, (const char *)reader->part->start + reader->offset, piece);
    to += piece, size -= piece, reader->offset += piece;
    if (reader->offset == reader->part->size) reader->part++, reader->offset = 0;
  }
}

static Packet *delay_packet(int to, size_t body) {
  Backlog *backlog = table_find(&backlogs, to, 0);
  if (!backlog) backlog = table_add_new(&backlogs, sizeof *backlog, to, 0);
  Delayed *delayed = rs_private_alloc(sizeof(Delayed) + sizeof(Packet) + body);
  list_append(&backlog->packets, &delayed->link);
  return (Packet *)delayed->packet;
}

// Returns whether that cleared it, and then frees it.
static bool work_off(Backlog *backlog) {
  while (backlog->packets.first) {
    Delayed *delayed = RECORD_OF(backlog->packets.first, Delayed, link);
    const Packet *packet = (const Packet *)delayed->packet;
    Packet *place = inbox_reserve((int)backlog->by_rank.major, packet->size);
    if (!place) return false;
    memcpy(place, packet, sizeof *packet + packet->size);
    inbox_publish(place);
    list_remove(&backlog->packets, &delayed->link);
    rs_private_free(delayed);
  }
  table_remove(&backlogs, &backlog->by_rank);
  rs_private_free(backlog);
  return true;
}

static Packet *reserve_in_order(int to, size_t body) {
  Backlog *backlog = table_find(&backlogs, to, 0);
  return !backlog || work_off(backlog) ? inbox_reserve(to, body) : NULL;
}

void channel_post_parts(int to, Topic topic, const Range *parts, size_t count) {
  if (!is_open) return;
  size_t left = 0;
  for (size_t i = 0; i < count; i++) left += parts[i].size;
  addressed[to] = true;
  unblocking_posts += topics[topic].unblocks;
  Reader reader = {parts, 0};
  bool is_near = inbox_is_near(to);
  do {
    size_t body = (size_t)smaller((int64_t)left, PACKET_BYTES);
    left -= body;
    Packet *in_inbox = is_near ? reserve_in_order(to, body) : NULL;
    Packet *packet = in_inbox ? in_inbox : is_near ? delay_packet(to, body) : relay_reserve(body);
    *packet = (Packet){.from = world.rank, .size = (uint16_t)body, .topic = topic, .continues = left > 0};
    read_parts(&reader, packet->body, body);
    if (in_inbox) inbox_publish(packet);
    else if (!is_near) relay_send(to, packet);
  } while (left);
}

void channel_post(int to, Topic topic, const void *bytes, size_t size) {
  Range whole = range_at(bytes, size);
  channel_post_parts(to, topic, &whole, 1);
}

// ---- Serving ----

static void take_packet(const Packet *packet) {
  Assembly *assembly = table_find(&assemblies, packet->from, 0);
  if (!assembly && !packet->continues) {
    topics[packet->topic].handler(packet->from, packet->body, packet->size);
    return;
  }
  if (!assembly) assembly = table_add_new(&assemblies, sizeof *assembly, packet->from, 0);
  assembly->bytes = with_room(assembly->bytes, assembly->packets++, PACKET_BYTES);
  memcpy(assembly->bytes + assembly->size, packet->body, packet->size);
  assembly->size += packet->size;
  if (packet->continues) return;
  table_remove(&assemblies, &assembly->by_rank);
  topics[packet->topic].handler(packet->from, assembly->bytes, assembly->size);
  rs_private_free(assembly->bytes);
  rs_private_free(assembly);
}

bool channel_serve(void) {
  bool any = inbox_has_mail();
  if (!any && !uses_relay && !__atomic_load_n(&backlogs.count, __ATOMIC_RELAXED)) return false;
  channel_lock();
  if (!serving) { // a handler's call of the library may run a callback of the program, which may call MPI
    serving = true;
    inbox_drain(take_packet);
    if (uses_relay) any |= relay_drain(take_packet);
    for (Backlog *backlog = table_next(&backlogs, NULL), *next; backlog; backlog = next) {
      next = table_next(&backlogs, &backlog->by_rank);
      work_off(backlog);
    }
    serving = false;
  }
  channel_unlock();
  return any;
}

// ---- For the rest of this folder, and the wait loop ----

bool channel_is_open(void) { return is_open; }
bool channel_has_backlog(void) { return backlogs.count > 0; }
bool channel_has_backlog_for(int rank) { return table_find(&backlogs, rank, 0) != NULL; }
bool channel_has_addressed(int rank) { return addressed[rank]; }
uint64_t channel_unblocking_posts(void) { return unblocking_posts; }

void channel_open(MPI_Comm comm) {
  uses_relay = !inboxes_seal();
  if (uses_relay) relay_open(comm);
  addressed = NEW(bool, world.size);
  is_open = true;
}

void channel_close(void) {
  if (uses_relay) relay_close();
  inboxes_close();
  rs_private_free(addressed);
  is_open = uses_relay = false;
}
