// One file of shared memory holds a ring for each rank that can see it. Any rank reserves space in a ring by moving
// its tail, and publishes the packet by stamping it with its position, so the reader never has to clear anything.
#include "mpi/core/handles.h"
#include "mpi/transport/transport.h"
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LINE = 64, PAGE = 4096, RING_BYTES = 256 << 10, HEAD_STEP = RING_BYTES / 16, SEATS = 512 };
#define SEAT_MEMORY (50 * MILLISECOND)
static const uint64_t STAMP_KEY = 0xb5ad4eceda1ce2a9; // so that old packets' bodies do not pass for stamps

typedef struct {
  uint64_t stamp;
} Cell; // a Packet follows
_Static_assert(sizeof(Cell) + sizeof(Packet) + ONE_LINE_BYTES == LINE, "see transport.h");

typedef struct {
  alignas(PAGE) uint64_t tail;
  alignas(2 * LINE) uint64_t head;                // moves in steps, so that writers mostly find it in their cache
  alignas(2 * LINE) char ring[RING_BYTES + PAGE]; // the last packet runs over the end
} Inbox;

// Which of the job's threads last waited on a core.
typedef struct {
  alignas(LINE) uint64_t waiter;
  Time taken;
} Seat;

static char name[NAME_MAX];
static void *mapping;
static size_t mapped;
static Seat *seats;   // by core
static bool *present; // by rank
static Inbox *inboxes, *own;
static uint64_t head;
static uint64_t reserved; // the position of the packet that is being written

static size_t cell_bytes(size_t body) { return (sizeof(Cell) + sizeof(Packet) + body + LINE - 1) / LINE * LINE; }
static Cell *cell_at(Inbox *inbox, uint64_t position) { return (Cell *)&inbox->ring[position % RING_BYTES]; }

void inboxes_open(uint64_t job) {
  snprintf(name, sizeof name, "/ranksan-%" PRIx64, job);
  int file = shm_open(name, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  size_t directory = (SEATS * sizeof(Seat) + (size_t)world.size + PAGE - 1) / PAGE * PAGE;
  mapped = directory + world.size * sizeof(Inbox);
  // Pages are taken now, since touching one that a full file system cannot supply would raise SIGBUS.
  bool usable = ftruncate(file, (off_t)mapped) == 0 && fallocate(file, 0, 0, (off_t)directory) == 0 &&
                fallocate(file, 0, (off_t)(directory + world.rank * sizeof(Inbox)), sizeof(Inbox)) == 0;
  mapping = usable ? mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  if (mapping == MAP_FAILED) return;
  madvise(mapping, mapped, MADV_DONTDUMP);
  seats = mapping;
  present = (bool *)(seats + SEATS);
  inboxes = (Inbox *)((char *)mapping + directory);
  own = &inboxes[world.rank];
  head = 0;
  present[world.rank] = true;
}

bool inboxes_seal(void) {
  if (name[0]) shm_unlink(name);
  for (int rank = 0; rank < world.size; rank++)
    if (!inbox_is_near(rank)) return false;
  return true;
}

void inboxes_close(void) {
  if (own) munmap(mapping, mapped);
  own = NULL;
}

bool inbox_is_near(int rank) { return own && present[rank]; }

bool inboxes_show_shared_core(Time now) {
  static THREAD_LOCAL char thread;
  if (!own) return true;
  Seat *seat = &seats[(unsigned)sched_getcpu() % SEATS];
  uint64_t waiter = (uintptr_t)&thread ^ (uint64_t)world.rank << 47;
  if (__atomic_exchange_n(&seat->waiter, waiter, __ATOMIC_RELAXED) != waiter)
    __atomic_store_n(&seat->taken, now, __ATOMIC_RELAXED);
  return now - __atomic_load_n(&seat->taken, __ATOMIC_RELAXED) < SEAT_MEMORY;
}

Packet *inbox_reserve(int rank, size_t body) {
  Inbox *inbox = &inboxes[rank];
  uint64_t position = __atomic_load_n(&inbox->tail, __ATOMIC_RELAXED), end;
  do {
    end = position + cell_bytes(body);
    if (end > __atomic_load_n(&inbox->head, __ATOMIC_ACQUIRE) + RING_BYTES) return NULL;
  } while (!__atomic_compare_exchange_n(&inbox->tail, &position, end, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  reserved = position;
  return (Packet *)(cell_at(inbox, position) + 1);
}

void inbox_publish(Packet *packet) {
  Cell *cell = (Cell *)packet - 1;
  __atomic_store_n(&cell->stamp, reserved ^ STAMP_KEY, __ATOMIC_RELEASE);
}

bool inbox_has_mail(void) {
  uint64_t position = __atomic_load_n(&head, __ATOMIC_RELAXED);
  return own && __atomic_load_n(&cell_at(own, position)->stamp, __ATOMIC_ACQUIRE) == (position ^ STAMP_KEY);
}

void inbox_drain(PacketHandler *handler) {
  for (uint64_t limit = head + RING_BYTES; head < limit && inbox_has_mail();) {
    const Packet *packet = (const Packet *)(cell_at(own, head) + 1);
    handler(packet);
    __atomic_store_n(&head, head + cell_bytes(packet->size), __ATOMIC_RELAXED);
    if (head - own->head >= HEAD_STEP) __atomic_store_n(&own->head, head, __ATOMIC_RELEASE);
  }
}
