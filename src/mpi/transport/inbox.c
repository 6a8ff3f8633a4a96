// An inbox is a ring that any rank of the node writes and its owner reads. A writer reserves space by moving the tail,
// and publishes the packet by stamping it with its position, so the reader never has to clear anything.
//
// A writer that finds the ring full closes it, and goes on in a larger one, to which the closed one leads. So a packet
// is in the reader's reach as soon as it is posted, whatever the writer does next.
#include "mpi/transport/inbox.h"
#include "base/table.h"
#include "mpi/core/counters.h"
#include "mpi/core/world.h"
#include "mpi/transport/node.h"
#include "runtime/api/api.h"
#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>

enum { LINE = CACHE_LINE_BYTES, USUAL_CAPACITY = 256 << 10, HEAD_STEPS = 16, PREFETCHED_LINES = 4 };
enum { SKIP = MAX_TOPICS, GO_TO_NEXT_RING };          // in place of a topic
static const uint64_t STAMP_KEY = 0xb5ad4eceda1ce2a9; // so that old packets' bodies do not pass for stamps
static const uint64_t CLOSED = 1;                     // in a tail, which is a multiple of LINE

typedef struct {
  uint64_t stamp;
} Cell; // a Packet follows

typedef struct {
  alignas(2 * LINE) uint64_t tail;
  alignas(2 * LINE) uint64_t head; // moves in steps, so that writers mostly find it in their cache
  uint64_t capacity;               // a power of two
  int next;                        // 1 + the System V id of the next ring
  bool has_reader;
  alignas(2 * LINE) char cells[];
} Ring;

static Ring **latest; // by rank: the ring that this rank last wrote to
static Ring *own;
static uint64_t head;
static uint64_t reserved; // the position of the packet that is being written
static void **attached;   // until the end, since a segment that nobody has attached is gone
static size_t attached_count;

static size_t cell_bytes(size_t body) { return round_up(sizeof(Cell) + sizeof(Packet) + body, LINE); }
static uint64_t offset_in(const Ring *ring, uint64_t position) { return position & (ring->capacity - 1); }
static Packet *packet_at(Ring *ring, uint64_t position) {
  return (Packet *)&ring->cells[offset_in(ring, position) + sizeof(Cell)];
}
static uint64_t *stamp_of(Packet *packet) { return &((Cell *)packet - 1)->stamp; }
static void publish(Packet *packet, uint64_t position) {
  __atomic_store_n(stamp_of(packet), position ^ STAMP_KEY, __ATOMIC_RELEASE);
}

// ---- Opening and closing ----

static size_t capacity_for(size_t bytes) {
  size_t capacity = (size_t)2 * LINE;
  while (capacity < bytes) capacity *= 2;
  return capacity;
}

static size_t first_capacity(void) {
  const char *asked = debug_switch("inbox");
  return asked ? capacity_for(strtoul(asked, NULL, 10)) : USUAL_CAPACITY;
}

size_t inbox_bytes(void) { return round_up(sizeof(Ring) + first_capacity(), PAGE_BYTES); }

void inbox_create(void *start) {
  own = start;
  own->capacity = first_capacity();
  own->has_reader = true;
  head = 0;
}

void inboxes_open(void) { latest = NEW(Ring *, world.size); }

// The very last packet may have begun a ring, which must outlast this process. Its reader is waiting for that packet.
void inboxes_close(void) {
  for (int rank = 0; rank < world.size; rank++)
    while (latest[rank] && !__atomic_load_n(&latest[rank]->has_reader, __ATOMIC_ACQUIRE)) sched_yield();
  while (attached_count) shmdt(attached[--attached_count]);
  rs_private_free(latest);
  own = NULL;
}

// ---- Growing ----

// System V memory is named by a number that fits in a ring, and is not bounded by the size of /dev/shm.
static Ring *attach(int id) {
  void *ring = id < 0 ? MAP_FAILED : shmat(id, NULL, 0);
  if (ring == MAP_FAILED) rs_fail("there is no System V shared memory left for the checker's messages between ranks");
  attached = with_room(attached, attached_count, sizeof *attached);
  return attached[attached_count++] = ring;
}

static Ring *next_ring(const Ring *ring) { return attach(__atomic_load_n(&ring->next, __ATOMIC_ACQUIRE) - 1); }

// Linux lets others attach a segment that is marked for removal, so even a killed job leaves none behind.
static void close_ring(Ring *ring, size_t bytes) {
  size_t capacity = max_size(2 * ring->capacity, capacity_for(2 * bytes));
  int id = shmget(IPC_PRIVATE, sizeof(Ring) + capacity, IPC_CREAT | SHM_NORESERVE | 0600), none = 0;
  attach(id)->capacity = capacity;
  shmctl(id, IPC_RMID, NULL);
  if (!__atomic_compare_exchange_n(&ring->next, &none, id + 1, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
    shmdt(attached[--attached_count]);
  uint64_t tail = __atomic_fetch_or(&ring->tail, CLOSED, __ATOMIC_ACQ_REL);
  if (tail & CLOSED) return;
  *packet_at(ring, tail) = (Packet){.topic = GO_TO_NEXT_RING};
  publish(packet_at(ring, tail), tail);
}

// ---- Writing ----

// A packet never runs over the ring's end, and one line stays free for GO_TO_NEXT_RING.
INLINE Packet *reserve_in(Ring *ring, size_t bytes) {
  uint64_t tail = __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE), skipped;
  do {
    uint64_t room = ring->capacity - offset_in(ring, tail);
    skipped = bytes > room ? room : 0;
    if (tail & CLOSED ||
        tail + skipped + bytes + LINE > __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) + ring->capacity)
      return NULL;
  } while (!__atomic_compare_exchange_n(&ring->tail, &tail, tail + skipped + bytes, true, __ATOMIC_ACQUIRE,
                                        __ATOMIC_ACQUIRE));
  if (UNLIKELY(skipped)) {
    *packet_at(ring, tail) = (Packet){.topic = SKIP, .size = skipped - sizeof(Cell) - sizeof(Packet)};
    publish(packet_at(ring, tail), tail);
  }
  reserved = tail + skipped;
  prefetch_for_writing(packet_at(ring, reserved + (uint64_t)PREFETCHED_LINES * LINE));
  if (bytes > LINE) prefetch_for_writing(packet_at(ring, reserved + (uint64_t)(PREFETCHED_LINES + 1) * LINE));
  return packet_at(ring, reserved);
}

__attribute__((noinline)) static Packet *reserve_in_later_ring(int rank, size_t bytes) {
  if (!latest[rank] && !(latest[rank] = node_part(rank))) return NULL;
  Packet *packet;
  while (!(packet = reserve_in(latest[rank], bytes))) {
    if (!(__atomic_load_n(&latest[rank]->tail, __ATOMIC_ACQUIRE) & CLOSED)) close_ring(latest[rank], bytes);
    latest[rank] = next_ring(latest[rank]);
    COUNT(INBOXES_OUTGROWN);
  }
  return packet;
}

Packet *inbox_reserve(int rank, size_t body) {
  Packet *packet = latest[rank] ? reserve_in(latest[rank], cell_bytes(body)) : NULL;
  return packet ? packet : reserve_in_later_ring(rank, cell_bytes(body));
}

void inbox_publish(Packet *packet) { publish(packet, reserved); }

// ---- Reading ----

// Another thread may be moving `own` and `head`. Any mix of old and new values is in bounds, and the answer only a
// hint.
inline bool inbox_has_mail(void) {
  Ring *ring = __atomic_load_n(&own, __ATOMIC_ACQUIRE);
  uint64_t position = __atomic_load_n(&head, __ATOMIC_RELAXED);
  if (!ring) return false;
  __builtin_prefetch((char *)packet_at(ring, position) + LINE); // a packet's two lines then arrive together
  return __atomic_load_n(stamp_of(packet_at(ring, position)), __ATOMIC_ACQUIRE) == (position ^ STAMP_KEY);
}

static void move_head(uint64_t position) {
  __atomic_store_n(&head, position, __ATOMIC_RELAXED);
  if (position - own->head >= own->capacity / HEAD_STEPS) __atomic_store_n(&own->head, position, __ATOMIC_RELEASE);
}

// A ring that has grown starts over whenever it is empty, so that its far pages stay out of memory and of the cache.
static void rewind_if_empty(void) {
  uint64_t tail = head, start = round_up(head, own->capacity);
  __atomic_store_n(&own->head, head, __ATOMIC_RELEASE);
  if (!__atomic_compare_exchange_n(&own->tail, &tail, start, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return;
  __atomic_store_n(&head, start, __ATOMIC_RELAXED);
  __atomic_store_n(&own->head, start, __ATOMIC_RELEASE);
}

// Writers that never pause must not keep the reader here, so it stops after one lap of the latest ring.
void inbox_drain(PacketHandler *handler) {
  if (!inbox_has_mail()) return;
  for (uint64_t limit = head + own->capacity; head < limit && inbox_has_mail();) {
    const Packet *packet = packet_at(own, head);
    if (UNLIKELY(packet->topic == GO_TO_NEXT_RING)) {
      __atomic_store_n(&own, next_ring(own), __ATOMIC_RELEASE);
      __atomic_store_n(&head, 0, __ATOMIC_RELAXED);
      __atomic_store_n(&own->has_reader, true, __ATOMIC_RELEASE);
      limit = own->capacity;
      continue;
    }
    if (LIKELY(packet->topic != SKIP)) handler(packet);
    move_head(head + cell_bytes(packet->size));
  }
  if (UNLIKELY(offset_in(own, head) >= USUAL_CAPACITY)) rewind_if_empty();
}
