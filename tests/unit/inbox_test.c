// sources: src/mpi/transport/inbox.c
// Several processes write seeded packets of every size into one tiny inbox, whose reader is late and then keeps up.
#include "expect.h"
#include "mpi/core/counters.h"
#include "mpi/core/world.h"
#include "mpi/transport/inbox.h"
#include "mpi/transport/node.h"
#include "runtime/api/api.h"
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WRITERS = 3, PACKETS = 20000, HUGE_BODY = 1 << 20 };

World world = {.size = 1};
uint64_t layer_counters[COUNTER_KINDS];
static void *first_ring;
static uint64_t next_of[WRITERS], taken;

void *node_part(int rank) { return rank == 0 ? first_ring : NULL; }
const char *debug_switch(const char *name) { return strcmp(name, "inbox") == 0 ? "128" : NULL; }
void *rs_private_alloc(size_t size) { return calloc(1, size); }
void *rs_private_resize(void *memory, size_t size) { return realloc(memory, size); }
void rs_private_free(void *memory) { free(memory); }
void rs_fail(const char *why) {
  puts(why);
  abort();
}

static size_t size_of(uint64_t writer, uint64_t number) {
  uint64_t random = hash_words(writer, number);
  return (random >> 16) % (random % 5000 == 0 ? HUGE_BODY : random % 16 == 0 ? 2000 : 100);
}

static void write_packets(uint64_t writer, uint64_t first, uint64_t end) {
  for (uint64_t number = first; number < end; number++) {
    Packet *packet = inbox_reserve(0, size_of(writer, number));
    *packet = (Packet){.from = writer, .size = size_of(writer, number)};
    memset(packet->body, (int)(number + writer), packet->size);
    inbox_publish(packet);
    if (number % 64 == 0) sched_yield();
  }
}

static void take(const Packet *packet) {
  uint64_t writer = packet->from, number = next_of[writer]++;
  EXPECT(packet->size == size_of(writer, number));
  size_t alike = 0;
  while (alike < packet->size && packet->body[alike] == (char)(number + writer)) alike++;
  EXPECT(alike == packet->size);
  taken++;
}

int main(void) {
  int early[2];
  char byte = 0;
  EXPECT(pipe(early) == 0);
  first_ring = mmap(NULL, inbox_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  inbox_create(first_ring);
  inboxes_open();
  for (uint64_t writer = 0; writer < WRITERS; writer++) {
    if (fork()) continue;
    write_packets(writer, 0, PACKETS / 10); // with nobody reading
    EXPECT(write(early[1], &byte, 1) == 1);
    write_packets(writer, PACKETS / 10, PACKETS);
    inboxes_close();
    _exit(0);
  }
  for (int writer = 0; writer < WRITERS; writer++) EXPECT(read(early[0], &byte, 1) == 1);
  for (; taken < (uint64_t)WRITERS * PACKETS; sched_yield()) inbox_drain(take);
  for (int writer = 0, status; writer < WRITERS; writer++) EXPECT(wait(&status) > 0 && status == 0);
  EXPECT(!inbox_has_mail());
  inboxes_close();
}
