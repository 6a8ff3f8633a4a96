#include "mpi/transport/node.h"
#include "base/base.h"
#include "mpi/core/world.h"
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CORES = 512 };
#define SHARING_REMEMBERED (50 * MILLISECOND)

// Which of the job's threads last waited on a core, and since when.
typedef struct {
  alignas(CACHE_LINE_BYTES) uint64_t waiter;
  Time since;
} Core;

// The ranks' parts follow it.
typedef struct {
  Core cores[CORES];
  bool is_near[]; // by rank
} Directory;

static char name[NAME_MAX];
static Directory *directory;
static size_t part_bytes;

static size_t offset_of_part(int rank) {
  return round_up(sizeof(Directory) + (size_t)world.size, PAGE_BYTES) + (size_t)rank * part_bytes;
}

void node_open(uint64_t job, size_t bytes) {
  snprintf(name, sizeof name, "/ranksan-%" PRIx64, job);
  int file = shm_open(name, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  part_bytes = bytes;
  size_t size = offset_of_part(world.size);
  // Pages are taken now, since touching one that a full file system cannot supply would raise SIGBUS.
  bool usable = ftruncate(file, (off_t)size) == 0 && fallocate(file, 0, 0, (off_t)offset_of_part(0)) == 0 &&
                fallocate(file, 0, (off_t)offset_of_part(world.rank), (off_t)bytes) == 0;
  void *mapping = usable ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  if (mapping == MAP_FAILED) return;
  madvise(mapping, size, MADV_DONTDUMP);
  directory = mapping;
  directory->is_near[world.rank] = true;
}

bool node_seal(void) {
  if (name[0]) shm_unlink(name);
  for (int rank = 0; rank < world.size; rank++)
    if (!node_part(rank)) return false;
  return true;
}

void node_close(void) {
  if (directory) munmap(directory, offset_of_part(world.size));
  directory = NULL;
}

void *node_part(int rank) {
  return directory && directory->is_near[rank] ? (char *)directory + offset_of_part(rank) : NULL;
}

bool node_core_is_shared(Time now) {
  static THREAD_LOCAL char thread;
  if (!directory) return true;
  Core *core = &directory->cores[(unsigned)sched_getcpu() % CORES];
  uint64_t waiter = hash_words((uintptr_t)&thread, (uint64_t)world.rank);
  if (__atomic_exchange_n(&core->waiter, waiter, __ATOMIC_RELAXED) != waiter)
    __atomic_store_n(&core->since, now, __ATOMIC_RELAXED);
  return now - __atomic_load_n(&core->since, __ATOMIC_RELAXED) < SHARING_REMEMBERED;
}
